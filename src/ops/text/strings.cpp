#include <re2/re2.h>
#include <utf8proc.h>

#include <algorithm>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "base/text.h"
#include "ops/core/operator.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

using Strings = std::vector<std::string>;

// Compiling a pattern costs about as much as matching this many bytes.
constexpr double kBytesWorthCompiling = 256;

double total_length(const Tensor& texts) {
  double length = 0;
  for (const std::string& text : texts.strings()) length += static_cast<double>(text.size());
  return length;
}

struct StringConcat {
  static StringConcat read(const Operands&) { return {}; }

  void infer(Infer& c) const { c.set_shape(0, broadcast(c.shape(0), c.shape(1))); }

  void eval(Eval& c) const {
    const Tensor front = broadcast_to(c.input(0), c.output_shape(0));
    const Tensor back = broadcast_to(c.input(1), front.shape());
    const double length = total_length(front) + total_length(back);
    require_memory(length + times(front.size(), sizeof(std::string)));
    spend_work(kWorkOfAProduct * length);
    Strings joined;
    for (int64_t i = 0; i < front.size(); ++i) joined.push_back(front.strings()[i] + back.strings()[i]);
    c.set(0, Tensor::from_strings(front.shape(), std::move(joined)));
  }
};

struct StringSplit {
  std::string delimiter;  // empty: any run of white space
  int64_t most_splits;    // negative: no limit

  static StringSplit read(const Operands& op) {
    return {op.text("delimiter", ""), op.integer("maxsplit", -1)};
  }

  void infer(Infer& c) const {
    c.set_shape(0, concatenate(c.shape(0), {Dim::unknown()}));
    c.set_shape(1, c.shape(0));
  }

  Strings parts_of(std::string_view text) const {
    constexpr std::string_view kSpace = " \t\n\v\f\r";
    const bool at_spaces = delimiter.empty();
    if (at_spaces) text = text.substr(0, text.find_last_not_of(kSpace) + 1);
    Strings parts;
    if (text.empty()) return parts;
    while (true) {
      if (at_spaces) text.remove_prefix(text.find_first_not_of(kSpace));
      const size_t end = at_spaces ? text.find_first_of(kSpace) : text.find(delimiter);
      if (end == std::string_view::npos || std::ssize(parts) == most_splits) break;
      if (parts.size() == parts.capacity()) affordable<std::string>(3 * std::ssize(parts));
      parts.emplace_back(text.substr(0, end));
      text.remove_prefix(end + delimiter.size());
    }
    parts.emplace_back(text);
    return parts;
  }

  void eval(Eval& c) const {
    spend_work(total_length(c.input(0)) * (1 + times(kWorkOfAFastProduct, delimiter.size())));
    std::vector<Strings> rows;
    Ints counts;
    for (const std::string& text : c.input(0).strings())
      counts.push_back(std::ssize(rows.emplace_back(parts_of(text))));
    Ints shape = c.input(0).shape();
    shape.push_back(counts.empty() ? 0 : std::ranges::max(counts));
    Strings padded(affordable<std::string>(element_count(shape)));
    for (size_t row = 0; row < rows.size(); ++row)
      std::ranges::move(rows[row], padded.begin() + row * shape.back());
    c.set(0, Tensor::from_strings(shape, std::move(padded)));
    c.set(1, std::move(counts));
  }
};

// Case is changed one code point at a time, without locale-specific rules.
struct StringNormalizer {
  enum class Case { kKeep, kLower, kUpper };

  Case new_case;
  Case compared_case;
  Strings stop_words;

  static StringNormalizer read(const Operands& op) {
    return {op.choice<Case>("case_change_action", {"NONE", "LOWER", "UPPER"}),
            op.flag("is_case_sensitive") ? Case::kKeep : Case::kLower, op.texts("stopwords")};
  }

  void infer(Infer& c) const {
    Shape y = c.shape(0);
    if (y.size() != 1) y[0] = unify(c.shape(0, 2)[0], 1, "the rows of the input and the one row allowed");
    y.back() = stop_words.empty() ? max(y.back(), 1) : Dim::unknown();
    c.set_shape(0, y);
  }

  static std::string in_case(const std::string& text, Case wanted) {
    if (wanted == Case::kKeep) return text;
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    std::string changed;
    for (int64_t done = 0; done < std::ssize(text);) {
      utf8proc_int32_t letter = 0;
      const int64_t length = utf8proc_iterate(bytes + done, std::ssize(text) - done, &letter);
      if (length <= 0) fail("{} is not UTF-8", quote(text));
      done += length;
      constexpr utf8proc_int32_t kSharpS = 0xDF;  // Unicode gives it no single capital, but utf8proc does
      if (letter != kSharpS)
        letter = wanted == Case::kLower ? utf8proc_tolower(letter) : utf8proc_toupper(letter);
      utf8proc_uint8_t encoded[4];
      changed.append(encoded, encoded + utf8proc_encode_char(letter, encoded));
    }
    return changed;
  }

  void eval(Eval& c) const {
    std::unordered_set<std::string> dropped;
    for (const std::string& word : stop_words) dropped.insert(in_case(word, compared_case));
    spend_work(total_length(c.input(0)));
    Strings kept;
    for (const std::string& word : c.input(0).strings()) {
      if (dropped.empty() || !dropped.contains(in_case(word, compared_case)))
        kept.push_back(in_case(word, new_case));
    }
    if (kept.empty()) kept.emplace_back();
    Ints shape = c.input(0).shape();
    shape.back() = std::ssize(kept);
    c.set(0, Tensor::from_strings(shape, std::move(kept)));
  }
};

struct RegexFullMatch {
  std::string pattern;

  static RegexFullMatch read(const Operands& op) { return {op.text("pattern")}; }

  void infer(Infer& c) const { c.set_shape(0, c.shape(0)); }

  void eval(Eval& c) const {
    const RE2 expression(pattern, RE2::Quiet);
    if (!expression.ok())
      fail("{} is not a pattern in RE2's syntax: {}", quote(pattern), printable(expression.error()));
    // In the worst case, RE2 runs every instruction of the pattern on every byte.
    spend_work(
        times(kWorkOfAProduct, expression.ProgramSize(), kBytesWorthCompiling + total_length(c.input(0))));
    std::vector<uint8_t> matches;
    for (const std::string& text : c.input(0).strings())
      matches.push_back(RE2::FullMatch(text, expression) ? 1 : 0);
    c.set(0, std::move(matches));
  }
};

constexpr Operator kStringsOperators[] = {
    define<StringConcat::read>("StringConcat", kBroadcastingOp),
    define<StringSplit::read>("StringSplit"),
    define<StringNormalizer::read>("StringNormalizer"),
    define<RegexFullMatch::read>("RegexFullMatch", kUnaryOp),
};

}  // namespace

Operators strings_operators() { return kStringsOperators; }

}  // namespace nnferry
