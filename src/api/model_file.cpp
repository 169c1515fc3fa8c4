#include "api/model_file.h"

#include <algorithm>
#include <filesystem>

#include "api/choose_outputs.h"
#include "api/retarget.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "formats/archive.h"
#include "formats/onnx_binary.h"
#include "formats/onnx_text.h"
#include "ir/clone.h"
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

LoadedModel read_checkpoint(const mxnet::CheckpointFiles& files, const Source& source,
                            const std::vector<InputChoice>& fallback_inputs) {
  mxnet::Imported imported =
      mxnet::import_checkpoint(files, {source.params_path, source.inputs, fallback_inputs, source.outputs});
  if (source.mxnet_opset != mxnet::kOpset)
    imported.model = retarget(imported.model, {source.mxnet_opset}).model;
  return {std::move(imported.model), Format::kMxnet, std::move(imported.notes), std::move(imported.labels)};
}

LoadedModel apply_choices(LoadedModel loaded, const Source& source) {
  require(source.params_path.empty(), "--params is for MXNet checkpoints, and this is an ONNX model");
  if (!source.inputs.empty())
    loaded.size_changes = narrow_inputs(loaded.model, source.inputs, source.fixed_sizes);
  if (!source.outputs.empty()) loaded.labels = choose_outputs(loaded.model, source.outputs);
  for (const std::string& name : loaded.labels)
    loaded.notes.push_back(fmt::format("removed {}, which these outputs do not need", quote(name)));
  return loaded;
}

// `path` is empty for contents that come from no file.
LoadedModel read_model(const Bytes& contents, const std::string& path, const Source& source,
                       const std::vector<InputChoice>& fallback_inputs) {
  if (is_archive(contents.view))
    return read_checkpoint(mxnet::CheckpointFiles::in_archive(contents, path), source, fallback_inputs);
  const Format format = format_of(contents.view);
  if (format == Format::kMxnet) return read_checkpoint({contents, path}, source, fallback_inputs);
  return apply_choices(
      {format == Format::kOnnx ? read_onnx(contents, path) : parse_onnx_text(contents.view), format}, source);
}

bool has_contents(const Source& source) {
  return source.contents.owner != nullptr || source.contents.view.data() != nullptr;
}

}  // namespace

std::string_view name_of(Format format) {
  return format == Format::kMxnet ? "MXNet" : format == Format::kOnnx ? "ONNX" : "ONNX text";
}

LoadedModel load_model(const Source& source, const std::vector<InputChoice>& fallback_inputs) {
  if (source.model) return apply_choices({clone(*source.model), Format::kOnnx}, source);
  if (has_contents(source)) return read_model(source.contents, "", source, fallback_inputs);
  std::error_code absent;
  const bool is_folder = std::filesystem::is_directory(source.path, absent);
  const Bytes contents = is_folder ? Bytes{} : map_file(source.path);
  try {
    LoadedModel loaded =
        is_folder ? read_checkpoint(mxnet::CheckpointFiles::in_folder(source.path), source, fallback_inputs)
                  : read_model(contents, source.path, source, fallback_inputs);
    loaded.model.origin = std::filesystem::absolute(source.path, absent);
    return loaded;
  } catch (const Error& error) {
    throw error.at(printable(source.path));
  }
}

}  // namespace nnferry
