#include "target/pattern.h"

#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace nnferry::target {
namespace {

constexpr int kMaxPatternDepth = 16;

class PatternParser {
 public:
  explicit PatternParser(std::string_view text) : rest_(text) {}

  Pattern whole() {
    Pattern root = part(0);
    if (!trim(rest_).empty()) fail_expecting("the end");
    require(!root.operators.empty(), "a pattern starts with an operator, as in Mul(Relu(_), _)");
    return root;
  }

 private:
  Pattern part(int depth) {
    require(depth <= kMaxPatternDepth, "the pattern is more than {} nodes deep", kMaxPatternDepth);
    Pattern pattern;
    std::string first = word();
    if (accept('=')) {
      pattern.name = first;
      first = word();
    } else if (!is_next('(') && !is_next('|')) {
      require(std::isupper(static_cast<unsigned char>(first.front())) == 0,
              "{} lacks its inputs; write {}() for any, and start a value's name in lower case", quote(first),
              first);
      if (first != "_") pattern.name = first;
      return pattern;
    }
    pattern.operators.push_back(first);
    while (accept('|')) pattern.operators.push_back(word());
    if (!accept('(')) fail_expecting("'('");
    if (accept(')')) return pattern;
    do {
      pattern.inputs.push_back(part(depth + 1));
    } while (accept(','));
    if (!accept(')')) fail_expecting("',' or ')'");
    return pattern;
  }

  std::string word() {
    rest_ = trim(rest_);
    size_t length = 0;
    const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
    while (length < rest_.size() && is_letter(rest_[length])) ++length;
    if (length == 0) fail_expecting("an operator, a name or '_'");
    const std::string text(rest_.substr(0, length));
    rest_.remove_prefix(length);
    return text;
  }

  bool is_next(char sign) const { return trim(rest_).starts_with(sign); }

  bool accept(char sign) {
    if (!is_next(sign)) return false;
    rest_ = trim(rest_).substr(1);
    return true;
  }

  [[noreturn]] void fail_expecting(std::string_view what) const {
    fail("expected {}, but found {}", what, trim(rest_).empty() ? "the end" : quote(trim(rest_)));
  }

  std::string_view rest_;
};

}  // namespace

Pattern parse_pattern(std::string_view text) { return PatternParser(text).whole(); }

std::string to_string(const Pattern& pattern) {
  if (pattern.operators.empty()) return pattern.name.empty() ? "_" : pattern.name;
  std::vector<std::string> inputs;
  for (const Pattern& input : pattern.inputs) inputs.push_back(to_string(input));
  return fmt::format("{}{}{}({})", pattern.name, pattern.name.empty() ? "" : "=",
                     join(pattern.operators, "|"), join(inputs));
}

}  // namespace nnferry::target
