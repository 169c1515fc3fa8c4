#pragma once

// Single tokens of ONNX's text syntax, written so that TextScanner and onnx.parser read them back.

#include <string>
#include <string_view>

namespace nnferry {

// Refuses bytes that are not UTF-8, for which the syntax has no escape.
std::string string_token(std::string_view text);
// Bare where that cannot be misread, otherwise a string.
std::string name_token(std::string_view name);
// As above, for a name with dots such as "ai.onnx.ml".
std::string dotted_token(std::string_view name);

// The fewest digits that give the same bits. Never reads as an integer.
std::string real_token(float value);
std::string real_token(double value);

// Whether a number is written without a fraction or an exponent.
bool is_integer_token(std::string_view number);
// Whether a type begins with this word.
bool is_type_word(std::string_view word);

// The name under which a subgraph is written. In an attribute, onnx.parser would read a quoted name, a type
// word, or a name that begins like "inf" or "nan" as another kind of value.
std::string subgraph_name_token(std::string_view name);

[[noreturn]] void refuse_as_text(std::string_view what);

}  // namespace nnferry
