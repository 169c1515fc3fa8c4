#include "api/model_file.h"

#include <algorithm>

#include "api/retarget.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "formats/onnx_binary.h"
#include "formats/onnx_text.h"
#include "mxnet/import.h"
#include "rewrite/narrow_inputs.h"

namespace nnferry {
namespace {

using namespace std::string_view_literals;

struct Mishap {
  std::string_view start;
  std::string_view message;
};

constexpr Mishap kMishaps[] = {
    {"\x12\x01\0\0\0\0\0\0"sv,
     "it holds MXNet weights, not a graph; give the -symbol.json file, and this with --params"},
    {"version https://git-lfs",
     "it is a Git LFS pointer, not the model; fetch the model with `git lfs pull`"},
    {"PK\x03\x04", "it is a ZIP archive, not a model; give an ONNX file or an MXNet -symbol.json file"},
    {"\x93NUMPY", "it is a NumPy array, not a model; arrays are given with --inputs"},
    {"\xFF\xFE", "it is UTF-16 text; save it as UTF-8"},
};

Format format_of(std::string_view contents) {
  require(!contents.empty(), "the file is empty");
  for (const Mishap& mishap : kMishaps) require(!contents.starts_with(mishap.start), "{}", mishap.message);
  if (contents.starts_with("\xEF\xBB\xBF")) contents.remove_prefix(3);
  // Protobuf's tags and lengths are mostly control characters.
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t' && c != '\r' && c != '\n'; };
  if (std::ranges::any_of(contents.substr(0, 256), is_control)) return Format::kOnnx;
  return trim(contents).starts_with('{') ? Format::kMxnet : Format::kOnnxText;
}

LoadedModel read_model(const Bytes& contents, const Source& source,
                       const std::vector<InputChoice>& fallback_inputs) {
  const Format format = format_of(contents.view);
  if (format == Format::kMxnet) {
    std::vector<InputChoice> inputs = source.inputs;
    if (std::ranges::none_of(inputs, [](const InputChoice& choice) { return choice.shape.has_value(); }))
      inputs.insert(inputs.end(), fallback_inputs.begin(), fallback_inputs.end());
    mxnet::Imported imported = mxnet::import_checkpoint(contents, source.path, {source.params_path, inputs});
    if (source.mxnet_opset != mxnet::kOpset)
      imported.model = retarget(imported.model, {source.mxnet_opset}).model;
    return {std::move(imported.model), format, std::move(imported.notes), std::move(imported.labels)};
  }
  Model model = format == Format::kOnnx ? read_onnx(contents, source.path) : parse_onnx_text(contents.view);
  require(source.params_path.empty(), "--params is for MXNet checkpoints, and this is an ONNX model");
  if (!source.inputs.empty()) narrow_inputs(model, source.inputs);
  return {std::move(model), format};
}

}  // namespace

std::string_view name_of(Format format) {
  return format == Format::kMxnet ? "MXNet" : format == Format::kOnnx ? "ONNX" : "ONNX text";
}

LoadedModel load_model(const Source& source, const std::vector<InputChoice>& fallback_inputs) {
  const Bytes contents = map_file(source.path);
  try {
    return read_model(contents, source, fallback_inputs);
  } catch (const Error& error) {
    throw error.at(printable(source.path));
  }
}

Format format_for_output(const std::string& path) {
  const std::string name = lowercase(path);
  if (name.ends_with(".onnx")) return Format::kOnnx;
  if (name.ends_with(".onnxtxt")) return Format::kOnnxText;
  if (name.ends_with("-symbol.json"))
    unsupported("nnferry cannot write MXNet checkpoints; name a .onnx file");
  fail("cannot tell the format of {} from its name; end it in .onnx or .onnxtxt", quote(path));
}

std::vector<std::string> save_model(const Model& model, const std::string& path,
                                    const std::string& input_path) {
  if (format_for_output(path) == Format::kOnnx) {
    const std::string data_path = write_onnx(model, path, input_path);
    if (data_path.empty()) return {};
    return {fmt::format("the weights are in {}, which must stay beside the model", quote(data_path))};
  }
  write_file(path, to_onnx_text(model));
  const std::vector<std::string> lost = lost_in_text(model);
  if (lost.empty()) return {};
  return {"ONNX text cannot hold " + join(lost)};
}

}  // namespace nnferry
