// The readers of MXNet's files, and their translation. An input is an archive, or a .params file, or three
// parts with a zero byte between them: a symbol file, one --shape option on each line, and a .params file.

#include <algorithm>
#include <string>
#include <string_view>

#include "api/io/model_file.h"
#include "base/text.h"
#include "formats/archive/archive.h"
#include "formats/onnx/onnx_binary.h"
#include "harness.h"
#include "mxnet/files/params.h"

namespace nnferry::fuzzing {
namespace {

std::string_view take_part(std::string_view& text) {
  const std::string_view part = text.substr(0, text.find('\0'));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

Source source_of(const Bytes& input) {
  if (is_archive(input.view)) return {.inputs = {parse_shape_choice("n,4")}, .contents = input};
  std::string_view rest = input.view;
  Source source = {.moves_translation = false, .contents = input.sharing(take_part(rest))};
  for (const std::string_view line : split(take_part(rest), '\n'))
    source.inputs.push_back(parse_shape_choice(line));
  if (!rest.empty()) source.params_path = scratch_file("net.params", rest);
  return source;
}

}  // namespace

void fuzz(const Bytes& input) {
  if (input.view.starts_with("\x12\x01")) {
    for (const mxnet::NamedArray& array : mxnet::read_params(input)) array.tensor.cast(DType::kFloat);
  } else {
    encode_onnx(load_model(source_of(input)).model);
  }
}

}  // namespace nnferry::fuzzing
