#include "api/io/model_file.h"

#include <algorithm>
#include <filesystem>

#include "api/io/choose_outputs.h"
#include "api/io/wrong_file.h"
#include "api/transforms/retarget.h"
#include "base/codes.h"
#include "base/error.h"
#include "base/files/mapped_file.h"
#include "base/text.h"
#include "formats/archive/archive.h"
#include "formats/failed_download.h"
#include "formats/onnx/onnx_binary.h"
#include "formats/onnx_text/onnx_text.h"
#include "ir/clone.h"
#include "mxnet/import.h"
#include "rewrite/narrow_inputs.h"

namespace nnferry {
namespace {

Format format_of(std::string_view contents) {
  // No ONNX file begins as these do, and a name in them may hold control characters.
  const std::string_view text = significant_text(contents);
  if (text.starts_with('{')) return Format::kMxnet;
  if (text.starts_with('<') || text.starts_with('#')) return Format::kOnnxText;
  return looks_binary(contents) ? Format::kOnnx : Format::kOnnxText;
}

// The opsets follow the graph, so a file that was cut between the two is still well-formed.
Model read_whole_onnx(const Bytes& contents, const std::string& path) {
  constexpr int kFirstIrVersionWithOpsets = 3;
  Model model = read_onnx(contents, path);
  require(path.empty() || model.ir_version < kFirstIrVersionWithOpsets || !model.opsets.empty(),
          "it imports no opset, so the file is probably truncated; download, copy or export it again");
  return model;
}

LoadedModel read_checkpoint(const mxnet::CheckpointFiles& files, const Source& source,
                            const std::vector<InputChoice>& fallback_inputs) {
  mxnet::Imported imported = mxnet::import_checkpoint(
      files, {source.params_path, source.inputs, fallback_inputs, source.outputs, source.outputs_option});
  if (source.moves_translation) imported.model = retarget(imported.model, {mxnet::kDefaultTargetOpset}).model;
  return {.model = std::move(imported.model),
          .format = Format::kMxnet,
          .notes = std::move(imported.notes),
          .labels = std::move(imported.labels),
          .is_translation = true};
}

int64_t highest_opset(const Model& model) {
  int64_t highest = imported_opset(model.opsets).value_or(0);
  for (const Function& function : model.functions)
    highest = std::max(highest, imported_opset(function.opsets).value_or(0));
  return highest;
}

LoadedModel apply_choices(LoadedModel loaded, const Source& source) {
  require(source.params_path.empty(), "{} is for MXNet checkpoints, and this is an ONNX model",
          Option::kParams);
  if (const int64_t opset = highest_opset(loaded.model); opset > newest_opset()) {
    const std::string finding = fmt::format(
        "the model's opset {} is newer than {}, the newest that nnferry knows", opset, newest_opset());
    require(source.allows_newer_opset, "{}; export it at opset {} or lower, or update nnferry", finding,
            newest_opset());
    loaded.notes.push_back(finding + ", so no shape is inferred");
  }
  loaded.is_translation = source.is_translation;
  if (!source.inputs.empty())
    loaded.size_changes = narrow_inputs(loaded.model, source.inputs, source.fixed_sizes);
  if (!source.outputs.empty()) loaded.labels = choose_outputs(loaded.model, source.outputs);
  for (const std::string& name : loaded.labels)
    loaded.notes.push_back(fmt::format("removed {}, which these outputs do not need", quote(name)));
  return loaded;
}

// External data has no signature, only usual names. An ONNX model begins with its IR version.
void reject_external_data(std::string_view contents, const std::string& path) {
  const std::string name = lowercase(std::filesystem::path(path).filename().string());
  require(!name.ends_with("data") || name.find(".onnx") == name.npos || contents.starts_with('\x08'),
          "it seems to hold a model's external weights, not a graph; give the .onnx file beside it");
}

// `path` is empty for contents that come from no file.
LoadedModel read_model(const Bytes& contents, const std::string& path, const Source& source,
                       const std::vector<InputChoice>& fallback_inputs) {
  if (is_archive(contents.view)) {
    reject_foreign_zip(contents.view);
    return read_checkpoint(mxnet::CheckpointFiles::in_archive(contents, path), source, fallback_inputs);
  }
  const Format format = format_of(contents.view);
  const std::string beside_data = source.data_folder.empty() ? path : source.data_folder + "/";
  try {
    if (format == Format::kMxnet) return read_checkpoint({contents, path}, source, fallback_inputs);
    return apply_choices(
        {format == Format::kOnnx ? read_whole_onnx(contents, beside_data) : parse_onnx_text(contents.view),
         format},
        source);
  } catch (const Error&) {
    reject_known_non_model(contents);
    reject_external_data(contents.view, path);
    throw;
  }
}

bool has_contents(const Source& source) {
  return source.contents.owner != nullptr || source.contents.view.data() != nullptr;
}

mxnet::CheckpointFiles checkpoint_files(const Source& source) {
  require(!source.model, "MXNet runs a checkpoint's files, not a loaded model; with {}, give their path",
          Option::kPython);
  std::error_code absent;
  if (std::filesystem::is_directory(source.path, absent))
    return mxnet::CheckpointFiles::in_folder(source.path);
  const Bytes contents = source.contents.view.empty() ? map_file(source.path) : source.contents;
  if (is_archive(contents.view)) return mxnet::CheckpointFiles::in_archive(contents, source.path);
  return {contents, source.path};
}

}  // namespace

Problem translation_not_verified() {
  const std::string remedy =
      fmt::format("name a Python that has MXNet with {}, or give recorded outputs with {} and {}",
                  Option::kPython, Option::kInputs, Option::kExpect);
  return {.what = "the numbers of the translation, since no MXNet ran the original",
          .remedy = {remedy, {{Option::kPython}}},
          .code = Code::kMxnetNotRun};
}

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

bool is_checkpoint(const Source& source) {
  if (source.model) return false;
  std::error_code absent;
  if (!has_contents(source) && std::filesystem::is_directory(source.path, absent)) return true;
  const Bytes contents = has_contents(source) ? source.contents : map_file(source.path);
  return is_archive(contents.view) || format_of(contents.view) == Format::kMxnet;
}

Checkpoint checkpoint_of(const Source& source) {
  return {[source] { return checkpoint_files(source); },
          {.params_path = source.params_path,
           .inputs = source.inputs,
           .outputs = source.outputs,
           .outputs_option = source.outputs_option}};
}

}  // namespace nnferry
