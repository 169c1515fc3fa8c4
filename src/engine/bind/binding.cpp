// The part of StageBuilder that walks the operations and finds their shapes.

#include <algorithm>
#include <unordered_set>

#include "base/budget.h"
#include "engine/bind/merge_separable.h"
#include "engine/bind/merge_steps.h"
#include "engine/bind/stage_builder.h"
#include "ops/attention/group_query_attributes.h"
#include "ops/core/apply.h"
#include "runtime/arena.h"

namespace nnferry::engine {
namespace {

// More than any machine can hold. Below it, no offset into an arena overflows.
constexpr int64_t kMaxElements = int64_t{1} << 40;
// Every cached stage keeps what it has evaluated, so larger tensors are computed in each run.
constexpr int64_t kMaxKnownElements = 1 << 16;

// A stage outlives the run, and the caller may then reuse the memory of its inputs.
Tensor copy_of(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return tensor;
  const std::string_view bytes = tensor.bytes();
  return Tensor::from_bytes(tensor.dtype(), tensor.shape(),
                            Bytes::adopt(std::vector(bytes.begin(), bytes.end())));
}

// It decides the shape of GroupQueryAttention's cache, so a stage that is given it is bound for its value.
bool is_total_length(const Value& value) {
  return std::ranges::any_of(value.uses(), [](const Use& use) {
    return use.position == GroupQueryAttributes::kTotal && use.node->op_type == "GroupQueryAttention";
  });
}

Decline too_large(const Value* output, const Ints& shape) {
  return decline("the shape {} of {} is too large", shape, output);
}

}  // namespace

Stage StageBuilder::build(const Program& program, size_t first, Registers values) {
  return StageBuilder(program, values).bind_from(first);
}

Stage StageBuilder::bind_from(size_t first) {
  if (first == 0) bound_.reserve(values_.size());
  std::vector<const Value*> results;
  std::unordered_set<Register> finished = {kOmitted};
  size_t position = first;
  while (position < program_.operations.size()) {
    const Operation& operation = program_.operations[position];
    const bool is_bound = try_bind(operation);
    if (!is_bound && !operation.is_group()) break;
    if (operation.is_group()) ++position;
    if (!is_bound) continue;
    for (const Node* node : operation.nodes) {
      const std::vector<Register>& last_uses = program_.operations[position++].last_uses;
      if (!is_early(node)) results.insert(results.end(), node->outputs().begin(), node->outputs().end());
      finished.insert(last_uses.begin(), last_uses.end());
    }
  }
  std::erase_if(results, [&](const Value* value) { return finished.contains(program_.registers.at(value)); });
  for (const Stage::Input& input : stage_.inputs) {
    if (finished.contains(input.index)) stage_.released.push_back(input.index);
  }
  export_results(results);
  stage_.end = position;
  if (position < program_.operations.size()) stage_.end_declines = std::move(declines_);
  merge_steps_into_convolutions(stage_);
  merge_separable_convolutions(stage_);
  runtime::lay_out_arena(stage_.plan);
  return std::move(stage_);
}

bool StageBuilder::try_bind(const Operation& operation) {
  operation_ = &operation;
  declines_.clear();
  const Node& first = *operation.nodes.front();
  if (operation.has_bodies) return false;
  if (!operation.is_group() && is_early(&first)) return true;
  const auto is_taken_by_prelude = [&](const Node* node) {
    return is_early(node) && !constants_.known_when_binding(node->output());
  };
  if (std::ranges::any_of(operation.nodes, is_taken_by_prelude)) return false;
  const OrDecline<Inferred> inferred = infer_operation();
  if (!inferred) {
    declines_.push_back(inferred.why());
    if (operation.is_group()) note_if_error(first, inferred.why(), stage_.notes);
    return false;
  }
  return *inferred == Inferred::kValues || try_lowerings() || (!operation.is_group() && try_fall_back(first));
}

// Inference makes all the checks of a reference run. What it rejects is left to that run, so the errors of
// engine and interpreter are the same.
OrDecline<StageBuilder::Inferred> StageBuilder::infer_operation() {
  if (!operation_->nodes.front()->schema) return decline("it calls a function that was not inlined");
  try {
    for (const Node* node : operation_->nodes) {
      if (is_early(node)) continue;
      if (reads_length(*node)) {
        infer_from_analysis(*node);
        continue;
      }
      if (const auto why = infer(*node)) return *why;
      if (!constants_.known_when_binding(node->output())) continue;
      const bool is_evaluated = try_evaluate(*node);
      if (is_evaluated && !operation_->is_group()) return Inferred::kValues;
      if (!is_evaluated && operation_->is_group()) return not_applicable();
    }
  } catch (const Error& error) {
    return Decline::from(error);
  }
  return Inferred::kShapes;
}

// A value that is computed outside the stage becomes one of its inputs.
const StageBuilder::Bound* StageBuilder::register_input(const Value* value) {
  if (!value) return nullptr;
  const auto [place, is_new] = bound_.try_emplace(value);
  Bound& entry = place->second;
  if (!is_new) return &entry;
  if (const Constants::Deferred* deferred = constants_.find_deferred(value)) {
    entry = {deferred->dtype, deferred->shape};
    return &entry;
  }
  const Datum* constant = constants_.find(value);
  if (lengths_ && !constant) {
    entry = enter_from_analysis(value);
    return &entry;
  }
  const Datum& datum = *values_[program_.registers.at(value)];
  if (datum.kind() == Kind::kTensor) {
    const Tensor& tensor = datum.tensor();
    entry = {tensor.dtype(), tensor.shape()};
    if (constant) {
      entry.known = tensor;
    } else if ((constants_.known_when_binding(value) || is_total_length(*value)) &&
               tensor.size() <= kMaxKnownElements) {
      entry.known = copy_of(tensor);
    }
  }
  if (constant) return &entry;
  entry.slot = {runtime::Slot::Space::kInput, std::ssize(stage_.inputs)};
  stage_.inputs.push_back({program_.registers.at(value), entry.dtype, entry.shape, entry.known});
  return &entry;
}

NodeOperands StageBuilder::operands_of(const Node& node) const {
  return {node, [&](const Value* input) {
            if (constants_.contains(input)) return constants_.fact_of(input);
            const Bound& entry = bound(input);
            return entry.known ? Fact::of(*entry.known) : Fact::tensor(entry.dtype, shape_of(entry.shape));
          }};
}

// Declines unless all inputs and outputs are tensors whose sizes are known.
std::optional<Decline> StageBuilder::infer(const Node& node) {
  std::vector<const Bound*> inputs;
  inputs.reserve(node.inputs().size());
  for (const Value* input : node.inputs()) {
    inputs.push_back(register_input(input));
    if (input && inputs.back()->dtype == DType::kUnknown)
      return decline("the input {} is not a tensor", input);
  }
  if (try_repeat_inference(node, inputs)) return std::nullopt;
  const std::vector<Fact> outputs = infer_node(node, operands_of(node).input_facts());
  for (size_t position = 0; position < outputs.size(); ++position) {
    const Value* output = node.output(position);
    if (!output) continue;
    const Fact& fact = outputs[position];
    std::optional<Ints> sizes = fact.sizes();
    if (fact.kind != Kind::kTensor) return decline("the output {} is not a tensor", output);
    if (fact.dtype == DType::kUnknown || !sizes)
      return decline("the shape of {} depends on the data", output);
    if (std::ssize(*sizes) > kMaxRank || element_count(*sizes) > kMaxElements)
      return too_large(output, *sizes);
    // Lowerings build tables about as large as a result. The inner values of a group are exempt, since they
    // may never be stored.
    if (!operation_->is_group() && !has_memory_for(times(element_count(*sizes))))
      return too_large(output, *sizes);
    bound_[output] = {fact.dtype, std::move(*sizes), fact.constant};
  }
  remember_inference(node, inputs);
  return std::nullopt;
}

// Evaluates a shape computation. Inference has already computed the small results.
bool StageBuilder::try_evaluate(const Node& node) {
  if (std::ranges::all_of(node.outputs(), [&](const Value* output) { return !output || known(output); }))
    return true;
  for (const Value* output : node.outputs()) {
    if (output && element_count(shape(output)) > kMaxKnownElements) return false;
  }
  std::vector<Datum> inputs;
  for (const Value* input : node.inputs()) {
    if (input && !known(input)) return false;
    inputs.push_back(input ? Datum(*known(input)) : Datum());
  }
  const std::vector<Datum> outputs = evaluate_node(node, inputs);
  for (size_t position = 0; position < outputs.size(); ++position) {
    if (!node.output(position)) continue;
    bound_.at(node.output(position)).known = outputs[position].tensor();
    stage_.computed_bytes += std::ssize(outputs[position].tensor().raw());
  }
  return true;
}

bool StageBuilder::try_lowerings() {
  const Node& node = *operation_->nodes.front();
  const Candidates& candidates = operation_->candidates->get();
  bool is_bound = false;
  for (const Lowering& lowering : candidates.lowerings) {
    const BindResult result = try_lowering(lowering);
    is_bound = static_cast<bool>(result);
    if (is_bound) break;
    if (result.why().has_reason()) declines_.push_back(result.why());
  }
  if (is_bound || operation_->is_group()) {
    // No reference step will show these.
    for (const Decline& why : candidates.declines) note_if_error(node, why, stage_.notes);
    for (const Decline& why : declines_) note_if_error(node, why, stage_.notes);
    return is_bound;
  }
  // A lowering that got as far as binding tells more than a rule for other cases, such as constant weights.
  const bool is_explained = !declines_.empty();
  for (const Decline& why : candidates.declines) {
    if (!is_explained || why.is_error()) declines_.push_back(why);
  }
  return false;
}

BindResult StageBuilder::try_lowering(const Lowering& lowering) {
  for (const auto* values : {&lowering.operands, &lowering.results}) {
    const bool may_be_empty = lowering.takes_empty && values == &lowering.operands;
    for (const Value* value : *values) {
      if (!bound_.contains(value)) return decline("an input is omitted");
      if (element_count(shape(value)) == 0 && !may_be_empty) return decline("{} is empty", value);
      const DType type = dtype(value);
      if (lowering.any_type ? type == DType::kString : type != DType::kFloat) return unsupported_type(type);
    }
  }
  if (!lowering.takes_growing && has_growing_tensor()) return not_applicable();
  for (const Node* node : operation_->nodes) {
    if (is_early(node) || (lowering.takes_growing && reads_length(*node))) continue;
    for (const Value* input : node->inputs()) {
      const bool expected = input && constants_.known_when_binding(input) && !constants_.contains(input);
      if (expected && !known(input) && std::ranges::count(lowering.operands, input) == 0)
        return decline("the input {} is not known before the run", input);
    }
  }
  lowering_ = &lowering;
  return declining_on_error(*operation_->nodes.front(), constants_, [&] { return lowering.bind(*this); });
}

}  // namespace nnferry::engine
