#include "formats/onnx_text/text_tokens.h"

#include <algorithm>

#include "base/error.h"
#include "base/tensors/dtype.h"
#include "base/text.h"
#include "formats/numpy/unicode.h"
#include "formats/onnx_text/text_scanner.h"

namespace nnferry {
namespace {

constexpr std::string_view kOtherTypeWords[] = {"undefined", "seq",    "map",
                                                "optional",  "opaque", "sparse_tensor"};

std::string with_fraction(std::string digits) {
  if (is_integer_token(digits)) digits += ".0";
  return digits;
}

}  // namespace

void refuse_as_text(std::string_view what) {
  unsupported("ONNX text cannot hold {}; write the model as .onnx", what);
}

std::string string_token(std::string_view text) {
  if (!is_utf8(text)) refuse_as_text(fmt::format("{}, which is not UTF-8", quote(text.substr(0, 40))));
  std::string token = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') token += '\\';
    token += c;
  }
  return token + '"';
}

std::string name_token(std::string_view name) {
  return is_identifier(name) && !is_type_word(name) ? std::string(name) : string_token(name);
}

std::string dotted_token(std::string_view name) {
  const bool is_bare = !name.empty() && std::ranges::all_of(split(name, '.'), is_identifier);
  return is_bare ? std::string(name) : string_token(name);
}

std::string real_token(float value) { return with_fraction(fmt::format("{}", value)); }

std::string real_token(double value) { return with_fraction(fmt::format("{}", value)); }

bool is_integer_token(std::string_view number) {
  return number.find_first_not_of("-0123456789") == std::string_view::npos;
}

bool is_type_word(std::string_view word) {
  return dtype_named(word) || std::ranges::count(kOtherTypeWords, word) > 0;
}

std::string subgraph_name_token(std::string_view name) {
  std::string token(name);
  const auto is_foreign = [](char c) { return !is_identifier(std::string{'_', c}); };
  std::ranges::replace_if(token, is_foreign, '_');
  const std::string first_word = lowercase(token.substr(0, token.find('_')));
  const bool reads_as_number = !TextScanner(first_word).peek_number().empty();
  return token.empty() || reads_as_number || is_type_word(token) ? "graph_" + token : token;
}

}  // namespace nnferry
