#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "symbolic/names.h"

namespace nnferry {

// The tokens of ONNX's text syntax. Every call first skips white space and comments. A copy looks ahead.
class TextScanner {
 public:
  explicit TextScanner(std::string_view text);

  bool at_end();
  char peek();  // 0 at the end
  bool accept(std::string_view symbol);
  void expect(std::string_view symbol);

  // Calls `read_item` for each item of a list with commas, and takes the `close` that ends it.
  template <class ReadItem>
  void items_until(std::string_view close, const ReadItem& read_item) {
    if (accept(close)) return;
    do {
      read_item();
    } while (accept(","));
    if (!accept(close)) fail_expecting("',' or '" + std::string(close) + "'");
  }

  std::string_view peek_word();  // empty unless an identifier follows
  bool accept_word(std::string_view word);
  std::string string();

  // A name is an identifier or a string.
  bool at_name();
  std::string name();

  // The characters of the number that follows, "inf" and "nan" included. Empty if none does.
  std::string_view peek_number();
  template <class Number>  // int64_t, uint64_t, float or double
  Number number();

  // "line 3, column 14": where the token that was last looked at begins.
  std::string place() const;
  [[noreturn]] void fail_expecting(std::string_view expected);

 private:
  std::string_view rest();

  std::string_view text_;
  size_t position_ = 0;
  size_t token_start_ = 0;
  bool crlf_lines_;
};

}  // namespace nnferry
