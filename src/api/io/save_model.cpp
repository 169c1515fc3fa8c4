#include "api/io/save_model.h"

#include <algorithm>
#include <utility>

#include "api/io/overwrite_guard.h"
#include "base/error.h"
#include "base/files/atomic_file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "formats/onnx/data_files.h"
#include "formats/onnx/onnx_binary.h"
#include "formats/onnx/round_trip.h"
#include "formats/onnx_text/onnx_text.h"
#include "ir/traversal.h"

namespace nnferry {

bool names_checkpoint(const std::string& path) { return lowercase(path).ends_with("-symbol.json"); }

Format format_for_output(const std::string& path) {
  const std::string name = lowercase(path);
  if (name.ends_with(".onnx")) return Format::kOnnx;
  if (name.ends_with(".onnxtxt")) return Format::kOnnxText;
  if (names_checkpoint(path))
    unsupported(
        "only `nnferry convert`, `simplify` and `extract` write MXNet checkpoints; name a .onnx file");
  if (is_stream(path)) return Format::kOnnx;
  fail(
      "cannot tell the format of {} from its name; end it in .onnx or .onnxtxt, or for MXNet in -symbol.json",
      quote(path));
}

void check_model_output(const std::string& path, const Source& source, const std::vector<std::string>& read) {
  if (path.empty()) return;
  format_for_output(path);
  require_safe_output(path, source, read);
}

std::vector<std::string> save_model(const Model& model, const std::string& path, const Acceptance& accept,
                                    std::optional<bool> external_data) {
  if (format_for_output(path) == Format::kOnnx) {
    const std::string data_path = write_onnx(model, path, model.origin, accept, external_data);
    if (data_path.empty() && external_data == true)
      return {"no weight is large enough for a data file, so none was written"};
    if (data_path.empty()) return {};
    return {fmt::format("the weights are in {}, which must stay beside the model", quote(data_path))};
  }
  require(external_data != true, "ONNX text has no data file; name an .onnx file");
  require_not_data_of(model.origin, path);
  const std::string text = to_onnx_text(model);
  Model saved = require_round_trip(
      model, [&] { return parse_onnx_text(text); }, ComparedTensors::kAll);
  if (accept && !accept(saved)) return {};
  write_file(path, text);
  const std::vector<std::string> lost = lost_in_text(model);
  if (lost.empty()) return {};
  return {"ONNX text cannot hold " + join(lost)};
}

void store_weights_inside(Model& model) {
  const auto is_external = [](const StoredTensor& stored) {
    return stored.encoding == StoredTensor::Encoding::kExternal;
  };
  const auto move_weights = [&](Graph& graph) {
    for (Value* weight : graph.initializers()) {
      if (!weight->initializer || !is_external(*weight->initializer)) continue;
      StoredTensor stored = *weight->initializer;
      stored.encoding = StoredTensor::Encoding::kRaw;
      graph.set_initializer(weight, std::move(stored));
    }
  };
  move_weights(*model.graph);
  for_each_node(model, [&](Node& node) {
    for (Graph* subgraph : node.subgraphs()) move_weights(*subgraph);
    for (Attribute attribute : Attributes(node.attributes())) {
      if (std::ranges::none_of(attribute.tensors, is_external)) continue;
      for (StoredTensor& stored : attribute.tensors) stored.encoding = StoredTensor::Encoding::kRaw;
      node.set_attribute(std::move(attribute));
    }
  });
}

std::vector<std::string> save_if_accepted(Model& model, const std::string& path, const Acceptance& accept,
                                          std::optional<bool> external_data) {
  if (path.empty()) {
    accept(model);
    return {};
  }
  const auto accept_until_signal = [&](Model& saved) {
    // Signals are deferred while a temporary file has a name, so stop verifying when one arrives.
    const InterruptScope signals(SignalHold::is_signal_waiting);
    return accept(saved);
  };
  try {
    return save_model(model, path, accept_until_signal, external_data);
  } catch (const Interrupted&) {
    throw;  // catching it ensures that the stack unwinds and the file is removed
  }
}

std::string serialize_model(const Model& model) { return encode_onnx(model); }

}  // namespace nnferry
