#include "lossy/quantize/quantizer.h"

#include <utility>

#include "base/options.h"
#include "ir/traversal.h"
#include "lossy/quantize/writer.h"
#include "ops/traits/query.h"

namespace nnferry::lossy::quant {
namespace {

[[noreturn]] void refuse_without_layers(const Model& model, const std::vector<SkippedLayer>& skipped) {
  bool is_quantized = false;
  for_each_node(model, [&](const Node& node) {
    is_quantized = is_quantized || has_class(node, OpClass::kQuantized) || node.op_type == "DequantizeLinear";
  });
  if (is_quantized)
    unsupported(
        "the model is quantized already; start from its float original, or make one with convert and {}",
        Option::kDequantize);
  std::vector<Problem> problems = {
      {.what = "the model has no Conv, Gemm, MatMul or table of float32 weights that can be quantized"}};
  if (!skipped.empty())
    problems.push_back({skipped.front().node->place(), std::string(skipped.front().reason)});
  throw Error(ErrorKind::kUnsupported, std::move(problems));
}

}  // namespace

Quantizer::Quantizer(const Model& model, const Scheme& scheme, const GivenSamples& samples, SampleSplit split,
                     Demands demands, int threads)
    : model_(model), split_(std::move(split)), recipe_{scheme} {
  find_structure();
  runtime::ThreadPool pool(threads);
  judge_.emplace(model, measured_, samples, demands, pool.threads());
  const CalibrationJob job = {model, scheme, recipe_.layers, recipe_.activations, measured_, samples, split_};
  fit_recipe(recipe_, job, gather_statistics(job, *judge_, pool), pool);
}

void Quantizer::find_structure() {
  const Graph& graph = *model_.graph;
  Layers found = find_layers(graph);
  skipped_ = std::move(found.skipped);
  ValueSet rounded;
  for (const Layer& layer : found.quantizable) rounded.insert(layer.node->output());
  measured_ = find_measured_values(graph, std::move(rounded));
  for (Layer& layer : found.quantizable) {
    if (measured_.after_selection.contains(layer.node->output())) {
      skipped_.push_back(
          {layer.node, "it follows a selection, such as TopK, so its error cannot be measured"});
    } else {
      recipe_.layers.push_back(std::move(layer));
    }
  }
  if (recipe_.layers.empty()) refuse_without_layers(model_, skipped_);

  ValueSet fixed;
  for (const MeasuredValue& measured : measured_.values) fixed.insert(measured.value);
  recipe_.activations = find_activations(graph, recipe_.layers, recipe_.scheme);
  recipe_.groups = find_scale_groups(recipe_.layers, recipe_.activations, fixed);
}

Model Quantizer::write(const Selection& selection) const {
  return write_quantized(model_, recipe_, selection);
}

}  // namespace nnferry::lossy::quant
