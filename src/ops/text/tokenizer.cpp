// ONNX Runtime's Tokenizer, which scikit-learn's text vectorizers become.
#include <re2/re2.h>
#include <utf8proc.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "base/text.h"
#include "ops/core/contrib_ops.h"

namespace nnferry {
namespace {

using Tokens = std::vector<std::string_view>;

// The number of bytes in the first character.
size_t first_character_size(std::string_view text) {
  utf8proc_int32_t letter = 0;
  const int64_t size =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &letter);
  if (size <= 0) fail("{} is not UTF-8", quote(text));
  return size;
}

Tokens characters_of(std::string_view text) {
  Tokens characters;
  for (; !text.empty(); text.remove_prefix(characters.back().size()))
    characters.push_back(text.substr(0, first_character_size(text)));
  return characters;
}

// A regular expression that takes the longest match.
class TokenPattern {
 public:
  TokenPattern(const std::string& pattern, int64_t least_characters)
      : expression_(pattern, options()), least_characters_(least_characters) {
    if (!expression_.ok())
      fail("{} is not a pattern in RE2's syntax: {}", quote(pattern), printable(expression_.error()));
    spend_work(kWorkOfAStep + times(expression_.ProgramSize()));
  }

  void add_matches(std::string_view text, Tokens& tokens) const {
    for (size_t start = 0; const std::optional<Match> match = find(text, start);) {
      const bool is_kept = add_if_long_enough(text.substr(match->begin, match->end - match->begin), tokens);
      start = is_kept ? match->end : after_character(text, match->begin);
    }
  }

  // As in ONNX Runtime, an empty match skips a character.
  void add_parts_between_matches(std::string_view text, Tokens& tokens) const {
    size_t start = 0;
    while (const std::optional<Match> match = find(text, start)) {
      add_if_long_enough(text.substr(start, match->begin - start), tokens);
      start = match->end > match->begin ? match->end : after_character(text, match->begin);
    }
    if (start < text.size()) add_if_long_enough(text.substr(start), tokens);
  }

 private:
  struct Match {
    size_t begin;
    size_t end;
  };

  static RE2::Options options() {
    RE2::Options options(RE2::Quiet);
    options.set_longest_match(true);
    return options;
  }

  static size_t after_character(std::string_view text, size_t position) {
    return position + first_character_size(text.substr(position));
  }

  // A match at the very end is empty, and so gives no token.
  std::optional<Match> find(std::string_view text, size_t start) const {
    spend_work(1 + times(kWorkOfAFastProduct, expression_.ProgramSize(), text.size() - start));
    re2::StringPiece found;
    if (!expression_.Match({text.data(), text.size()}, start, text.size(), RE2::UNANCHORED, &found, 1))
      return std::nullopt;
    const size_t begin = found.data() - text.data();
    return begin < text.size() ? std::optional(Match{begin, begin + found.size()}) : std::nullopt;
  }

  bool add_if_long_enough(std::string_view token, Tokens& tokens) const {
    if (std::ssize(characters_of(token)) < least_characters_) return false;
    tokens.push_back(token);
    return true;
  }

  RE2 expression_;
  int64_t least_characters_;
};

// Adds an axis of tokens, which is padded to the longest row.
struct Tokenizer {
  std::vector<std::string> patterns;  // applied one after the other
  bool are_separators;                // otherwise, the one pattern matches the tokens
  int64_t least_characters;
  bool marks_ends;
  std::string padding;

  static Tokenizer read(const Operands& op) {
    const bool are_separators = op.has("separators");
    const Tokenizer tokenizer = {
        are_separators ? op.texts("separators") : std::vector{op.text("tokenexp", "")}, are_separators,
        op.integer("mincharnum"), op.flag("mark"), op.text("pad_value")};
    require(are_separators ? !tokenizer.patterns.empty() : !tokenizer.patterns.front().empty(),
            "it needs 'separators' or 'tokenexp'");
    require(
        tokenizer.least_characters > 0 && (tokenizer.least_characters == 1 || !tokenizer.gives_characters()),
        "'mincharnum' is {}; it must be positive, and 1 where the tokens are characters",
        tokenizer.least_characters);
    return tokenizer;
  }

  bool gives_characters() const {
    return patterns.size() == 1 && patterns.front() == (are_separators ? "" : ".");
  }

  void infer(Infer& c) const {
    require(c.rank(0) == 1 || c.rank(0) == 2, "the input has shape {}; it must have rank 1 or 2",
            to_string(c.shape(0)));
    c.set_shape(0, concatenate(c.shape(0), {Dim::unknown()}));
  }

  std::vector<Tokens> tokens_of(std::span<const std::string> texts) const {
    std::vector<Tokens> rows;
    for (const std::string& text : texts) {
      spend_work(times(affordable<std::string_view>(std::ssize(text))));
      Tokens characters = characters_of(text);  // which also checks the encoding
      rows.push_back(gives_characters() ? std::move(characters) : Tokens{text});
    }
    if (gives_characters()) return rows;
    for (const std::string& source : patterns) {
      const TokenPattern pattern(source, least_characters);
      for (Tokens& row : rows) {
        for (const std::string_view text : std::exchange(row, {}))
          are_separators ? pattern.add_parts_between_matches(text, row) : pattern.add_matches(text, row);
      }
    }
    return rows;
  }

  void eval(Eval& c) const {
    std::vector<Tokens> rows = tokens_of(c.input(0).strings());
    const bool has_tokens = !std::ranges::all_of(rows, &Tokens::empty);
    int64_t width = 0;
    for (Tokens& row : rows) {
      if (marks_ends && has_tokens) {
        row.insert(row.begin(), "\x02");
        row.emplace_back("\x03");
      }
      width = std::max(width, std::ssize(row));
    }
    Ints shape = c.input(0).shape();
    shape.push_back(width);
    const auto size_of_token = static_cast<int64_t>(sizeof(std::string) + padding.size());
    std::vector<std::string> padded(affordable(element_count(shape), size_of_token), padding);
    for (int64_t row = 0; row < std::ssize(rows); ++row)
      std::ranges::copy(rows[row], padded.begin() + row * width);
    c.set(0, Tensor::from_strings(shape, std::move(padded)));
  }
};

constexpr Operator kTokenizerOperators[] = {define<Tokenizer::read>("Tokenizer", kMicrosoft)};

}  // namespace

Operators tokenizer_operators() { return kTokenizerOperators; }

}  // namespace nnferry
