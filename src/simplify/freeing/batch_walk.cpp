// Follows the samples from node to node, and refuses a node that mixes them.

#include <algorithm>

#include "analysis/inference.h"
#include "base/codes.h"
#include "base/options.h"
#include "base/text.h"
#include "ir/op_types.h"
#include "ir/traversal.h"
#include "ops/registry.h"
#include "simplify/edit.h"
#include "simplify/freeing/batch.h"

namespace nnferry::simplify {
namespace {

// Whether an operator that keeps its input's shape combines elements along `axis`.
bool works_along(const Node& node, int64_t axis) {
  const NodeOperands operands(node);
  const int64_t rank = operands.rank(0);
  const auto own_axis = [&] { return normalize_axis(operands.integer("axis"), rank); };
  if (is_any_of(node, {"Softmax", "LogSoftmax", "Hardmax"}))
    return operands.version() < 13 ? axis >= own_axis() : axis == own_axis();
  if (is_any_of(node, {"LayerNormalization", "RMSNormalization"})) return axis >= own_axis();
  if (is_any_of(node, {"CumSum", "CumProd", "LpNormalization", "TopK", "Split", "GatherElements"}))
    return axis == own_axis();
  if (node.is("MeanVarianceNormalization")) {
    return std::ranges::any_of(operands.integers("axes"),
                               [&](int64_t other) { return normalize_axis(other, rank) == axis; });
  }
  if (node.is("BatchNormalization")) return node.output(1) != nullptr || operands.flag("training_mode");
  if (is_any_of(node, {"RNN", "GRU", "LSTM"})) return axis != (operands.flag("layout") ? 0 : 1);
  if (node.is("DynamicQuantizeLinear")) return true;
  if (node.is("Trilu")) return axis >= rank - 2;
  return axis != 0 &&
         is_any_of(node, {"Conv", "ConvTranspose", "InstanceNormalization", "GroupNormalization", "LRN"});
}

class BatchWalk {
 public:
  BatchWalk(Model& model, const OldShapes& old, const FreedSize& batch)
      : batch_{model, old, batch.name, batch.change.before} {}

  std::map<std::string, BatchPlace> run() {
    for (const Port& port : batch_.model.graph->inputs()) {
      const std::vector<int64_t> axes = batch_.axes_of(port.value);
      if (axes.empty()) continue;
      require(axes.size() == 1, "{} gives the batch twice for {}", Option::kShape, quote(port.value->name()));
      batch_.places[port.value] = {axes.front()};
      batch_.sampled.insert(port.value);
      batch_.source = port.value;
    }
    for (Node* node : sorted_nodes(*batch_.model.graph)) {
      try {
        visit(*node);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kUnsupported) throw error.at(node->place());
        const std::string what = "it mixes the samples of a batch, or needs the old batch size: ";
        throw Error(ErrorKind::kUnsupported,
                    std::vector<Problem>{{node->place(), what + error.problems().front().what,
                                          keep_the_batch(), Code::kMixesSamples}});
      }
    }
    std::map<std::string, BatchPlace> named;
    for (const auto& [value, place] : batch_.places) {
      if (value->fact.shape && batch_.sampled.contains(value)) named[value->name()] = place;
    }
    return named;
  }

 private:
  void visit(Node& node) {
    Values placed = dependencies_of(node);
    const bool reads_samples =
        !is_any_of(node, {"Shape", "Size"}) &&
        std::ranges::any_of(placed, [&](Value* v) { return batch_.sampled.contains(v); });
    std::erase_if(placed, [&](const Value* value) { return !batch_.places.contains(value); });
    reshaped_.reset();
    if (!placed.empty() && find_operator(node.schema) == nullptr) {
      edit_declared_shapes(node, [&](std::vector<DeclaredDim>& shape) {
        if (!shape.empty() && shape.front().size == batch_.old_size) shape.front() = {.name = batch_.name};
      });
    } else if (!placed.empty()) {
      try {
        mend(node, placed.front());
      } catch (const NotKnown&) {  // only a run can tell
      }
    }
    infer_facts(batch_.model, node);
    for (const Value* output : node.outputs()) {
      if (output == nullptr || !output->is_used()) continue;
      if (reads_samples) batch_.sampled.insert(output);
      place_output(node, output, placed);
    }
  }

  void mend(Node& node, const Value* first_placed) {
    const Value* data = node.input(0);
    const bool data_is_placed = batch_.places.contains(data);
    if (data_is_placed &&
        (is_any_of(node, {"Reshape", "Flatten"}) || (node.is("Unsqueeze") && batch_.has_added_axis(data)))) {
      reshaped_ = mend_reshape(batch_, node);
      return;
    }
    if (!batch_.is_placed(first_placed)) return;
    if (const Attribute* axis = node.attribute("axis"); axis != nullptr && batch_.has_added_axis(data)) {
      const int64_t stated = NodeOperands(node).integer("axis");
      if (stated >= batch_.places.at(data).axis) node.set_attribute({"axis", stated + 1});
    }
    if (node.is("Concat")) return mend_concat(batch_, node, first_placed);
    if (is_any_of(node, {"Add", "Sub", "Mul", "Div", "Pow", "Where", "Sum", "Min", "Max", "Mean", "And", "Or",
                         "Equal", "Less", "Greater", "MatMul"}))
      return mend_broadcast(batch_, node, first_placed);
    if (!batch_.is_placed(data)) return;

    const int64_t axis = batch_.places.at(data).axis;
    if (works_along(node, axis)) mixes(fmt::format("it works along axis {}, which holds them", axis));
    if (node.is("Slice") && !open_slice(batch_.model, node, axis, batch_.old_span_of(data)))
      mixes("it takes only some of them");
    if (node.is("Squeeze")) mend_squeeze(batch_, node);
    if (node.is("Expand")) mend_expand(batch_, node);
    if (node.is("Resize")) mend_resize(batch_, node);
    if (is_any_of(node, {"RNN", "GRU", "LSTM"})) mend_states(batch_, node);
  }

  void place_output(const Node& node, const Value* output, const Values& placed) {
    const std::vector<int64_t> axes = batch_.axes_of(output);
    if (reshaped_) {
      batch_.places[output] = *reshaped_;
    } else if (axes.size() == 1) {
      batch_.places[output] = {axes.front(), outer_of(node, Builder::dim(output, axes.front()), placed)};
    } else if (!batch_.sampled.contains(output)) {
      return;
    } else if (axes.size() > 1) {
      mixes(fmt::format("it pairs each with every other in {}", output->fact.text()));
    } else if (!output->fact.shape) {
      const auto leads = [&](const Value* input) { return batch_.places.at(input).axis == 0; };
      if (!placed.empty() && std::ranges::all_of(placed, leads)) batch_.places[output] = {};
    } else if (std::ranges::any_of(placed,
                                   [&](const Value* input) { return !batch_.axes_of(input).empty(); }) &&
               node.subgraphs().empty() &&
               (output->fact.sizes() || is_any_of(node, {"NonZero", "NonMaxSuppression", "Unique"}))) {
      mixes(fmt::format("its output {} is {}, one for all of them", quote(output->name()),
                        output->fact.text()));
    }
  }

  Dim outer_of(const Node& node, const Dim& span, const Values& placed) const {
    std::optional<Dim> outer;
    Dim joined = 0;
    bool has_span = false;
    for (const Value* input : placed) {
      if (batch_.axes_of(input).empty() || !batch_.sampled.contains(input)) continue;
      has_span = true;
      joined += batch_.places.at(input).outer;
      if (batch_.span_of(input) != span) continue;
      if (outer && *outer != batch_.places.at(input).outer) mixes("its inputs hold them in different orders");
      outer = batch_.places.at(input).outer;
    }
    if (outer || !has_span || span.has_unknown()) return outer.value_or(1);
    if (node.is("Concat")) return joined;
    mixes(fmt::format("the axis that holds them gets the size {}", span.text()));
  }

  Batch batch_;
  std::optional<BatchPlace> reshaped_;  // of the current node's output, if it only reshapes
};

}  // namespace

std::map<std::string, BatchPlace> follow_batch(Model& model, const OldShapes& old, const FreedSize& batch) {
  return BatchWalk(model, old, batch).run();
}

}  // namespace nnferry::simplify
