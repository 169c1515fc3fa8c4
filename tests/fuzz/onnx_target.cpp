// The readers of ONNX models, NumPy files, value files and options, and the way back through the writers.
// An input is a file's contents, or "--shape TEXT", "--dtype TEXT", or "--value TYPE\n" and a value file.

#include <string>
#include <string_view>

#include "api/io/model_file.h"
#include "formats/numpy/npy.h"
#include "formats/numpy/npz.h"
#include "formats/onnx/onnx_binary.h"
#include "formats/onnx/value_file.h"
#include "formats/onnx_text/onnx_text.h"
#include "formats/onnx_text/text_types.h"
#include "harness.h"
#include "rewrite/input_choice.h"

namespace nnferry::fuzzing {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Calls `read_back` on what a writer gave.
void insist_readable(const std::function<void()>& read_back) {
  try {
    read_back();
  } catch (const Error& error) {
    insist(error.kind() != ErrorKind::kBadInput,
           std::string("what was written can be read: ") + error.what());
  }
}

void round_trip(const Tensor& tensor) {
  const std::string file = to_npy(tensor);
  insist_readable([&] { insist(to_npy(read_npy(Bytes::adopt(file))) == file, "an array survives"); });
}

void round_trip(const Model& model) {
  const std::string binary = encode_onnx(model);
  insist_readable([&] {
    insist(encode_onnx(read_onnx(Bytes::adopt(binary), "")) == binary, "a model survives as binary");
  });
  lost_in_text(model);
  const std::string text = to_onnx_text(model);
  insist_readable([&] { parse_onnx_text(text); });
}

void read_value(std::string_view type_and_file) {
  const size_t end_of_type = type_and_file.find('\n');
  TextScanner scanner(type_and_file.substr(0, end_of_type));
  const Type type = read_text_type(scanner);
  const std::string path = scratch_file("value.pb", type_and_file.substr(end_of_type + 1));
  read_value_name(path);
  const Datum value = read_value_file(path, type);
  if (value.kind() == Kind::kTensor) round_trip(value.tensor());
}

void read_model(const Bytes& contents) {
  static const std::string data_file = scratch_file("weights.data", std::string(256, '\1'));
  attempt([&] { round_trip(load_model({.contents = contents}).model); });
  // Only a model with a path has external data.
  if (contents.view.find("location") != std::string_view::npos)
    round_trip(load_model({.path = scratch_file("model.onnx", contents.view)}).model);
}

}  // namespace

void fuzz(const Bytes& input) {
  std::string_view rest = input.view;
  if (take_prefix(rest, "--shape ")) {
    parse_shape_choice(rest);
  } else if (take_prefix(rest, "--dtype ")) {
    parse_dtype_choice(rest);
  } else if (take_prefix(rest, "--value ")) {
    read_value(rest);
  } else if (is_npy(rest)) {
    round_trip(read_npy(input));
  } else if (is_npz(rest)) {
    for (const NamedDatum& array : read_npz(input)) round_trip(array.datum.tensor());
  } else {
    read_model(input);
  }
}

}  // namespace nnferry::fuzzing
