#include "engine/bind/length_analysis.h"

#include <algorithm>

#include "engine/bind/repeated_nodes.h"
#include "ops/core/apply.h"
#include "ops/core/registry.h"

namespace nnferry::engine {
namespace {

// Reference kernels compute the prelude in every run, so it may hold a few masks and no more.
constexpr int64_t kMostEarlyElementsPerRow = 64;
constexpr size_t kMostEvaluatedNodes = 256;

std::optional<int64_t> size_for(const Dim& dim, int64_t spare_rows) {
  if (dim.is_constant()) return dim.constant();
  return dim.substitute([&](const std::string& /*name*/) { return Dim(spare_rows); }).constant();
}

bool has_elements(const Fact& fact) { return fact.constant || fact.symbolic; }

bool depends_on_length(const Fact& fact) { return fact.symbolic || !fact.sizes(); }

// Identity, and the Concat of one part that PyTorch's exporter leaves of an empty cache.
bool passes_input_on(const Node& node) {
  return (node.is("Identity") || node.is("Concat")) && node.inputs().size() == 1;
}

}  // namespace

Tensor tensor_for(const Fact& fact, int64_t spare_rows) {
  if (fact.constant) return *fact.constant;
  Ints elements;
  for (const Dim& element : *fact.symbolic) {
    const std::optional<int64_t> size = size_for(element, spare_rows);
    require(size.has_value(), "a size that follows from the length overflows");
    elements.push_back(*size);
  }
  return Tensor::of(fact.sizes().value(), std::move(elements)).cast(fact.dtype);
}

LengthAnalysis::LengthAnalysis(const Program& program, size_t first, const Stage::Growth& growth)
    : program_(program), first_(first), spare_rows_(min(Dim::symbol("spare"), growth.most_spare_rows)) {
  for (const Stage::Input& guard : growth.guards) {
    guards_[guard.index] = &guard;
    if (guard.grows()) capacity_ = std::max(capacity_, guard.length());
  }
  for (size_t position = first; position < program.operations.size(); ++position) {
    const Operation& operation = program.operations[position];
    if (!operation.is_group()) analyze(*operation.nodes.front());
  }
}

LengthAnalysis::Entry& LengthAnalysis::enter_input(const Value* value) {
  const auto [place, is_new] = entries_.try_emplace(value);
  Entry& entry = place->second;
  if (!is_new) return entry;
  if (program_.constants.contains(value)) {
    entry.fact = program_.constants.fact_of(value);
    entry.is_available = !program_.constants.find_deferred(value);
    return entry;
  }
  const Stage::Input& guard = *guards_.at(program_.registers.at(value));
  if (guard.holds_length) {
    entry.fact = Fact::tracked(guard.dtype, guard.shape, {guard.length() - spare_rows_});
  } else if (guard.contents) {
    entry.fact = Fact::of(*guard.contents);
  } else {
    Shape shape = shape_of(guard.shape);
    if (guard.growing_axis) shape[*guard.growing_axis] = guard.length() - spare_rows_;
    entry.fact = Fact::tensor(guard.dtype, std::move(shape));
  }
  return entry;
}

void LengthAnalysis::analyze(const Node& node) {
  std::vector<const Fact*> inputs;
  bool reads_length = false;
  bool has_available_inputs = true;
  for (const Value* input : node.inputs()) {
    const Entry* entry = input ? &enter_input(input) : nullptr;
    inputs.push_back(entry ? &entry->fact : nullptr);
    if (!entry) continue;
    reads_length = reads_length || depends_on_length(entry->fact);
    has_available_inputs = has_available_inputs && entry->is_available;
  }
  std::vector<Fact> outputs = infer_node(node, inputs);
  for (Fact& fact : outputs) {
    if (fact.symbolic && std::ranges::any_of(*fact.symbolic, &Dim::has_unknown)) fact.symbolic.reset();
  }
  const bool is_known = std::ranges::all_of(outputs, has_elements);
  const bool is_available = is_known || (has_available_inputs && is_light(node, outputs));
  const bool is_early = is_available && (reads_length || (!is_known && needs_run_time_values(node, outputs)));
  for (size_t position = 0; position < outputs.size(); ++position) {
    if (const Value* output = node.output(position))
      entries_[output] = {std::move(outputs[position]), nullptr, is_available, is_early};
  }
  if (is_early) {
    roles_[&node] = Role::kEarly;
    if (!is_known) find_original(node);
  } else if (reads_length) {
    roles_[&node] = Role::kGrowing;
    check_growing(node);
  }
}

bool LengthAnalysis::is_light(const Node& node, std::span<const Fact> outputs) const {
  if (passes_input_on(node)) return true;
  const Operator* op = find_operator(node.schema);
  if (!op || op->traits.random || op->traits.multiply_adds) return false;
  return std::ranges::all_of(outputs, [&](const Fact& fact) {
    if (fact.kind != Kind::kTensor || !fact.shape) return false;
    const std::optional<int64_t> count = size_for(product(*fact.shape), 0);
    return count && *count <= kMostEarlyElementsPerRow * capacity_;
  });
}

// Whether the node goes on with a computation of indices or shapes that the prelude has begun.
bool LengthAnalysis::needs_run_time_values(const Node& node, std::span<const Fact> outputs) const {
  const auto is_computed_early = [&](const Value* input) {
    return input && entries_.at(input).is_early && !entries_.at(input).fact.constant;
  };
  return std::ranges::any_of(node.inputs(), is_computed_early) &&
         (program_.constants.known_when_binding(node.output()) || !is_float(outputs.front().dtype));
}

bool LengthAnalysis::is_same_value(const Value* a, const Value* b) const {
  if (original(a) == original(b)) return true;
  if (!a || !b) return false;
  const Fact& first = entries_.at(a).fact;
  const Fact& second = entries_.at(b).fact;
  if (first.constant && second.constant) return identical(*first.constant, *second.constant);
  return first.symbolic && first.symbolic == second.symbolic && first.dtype == second.dtype &&
         first.shape == second.shape;
}

void LengthAnalysis::find_original(const Node& node) {
  const auto is_same_node = [&](const Node* earlier) {
    return earlier->schema == node.schema && earlier->outputs().size() == 1 && earlier->output() &&
           has_same_attributes(*earlier, node) &&
           std::ranges::equal(earlier->inputs(), node.inputs(),
                              [&](const Value* a, const Value* b) { return is_same_value(a, b); });
  };
  if (node.outputs().size() == 1 && node.output()) {
    Entry& entry = entries_.at(node.output());
    if (passes_input_on(node)) {
      entry.original = original(node.input(0));
    } else if (const auto same = std::ranges::find_if(evaluated_, is_same_node); same != evaluated_.end()) {
      entry.original = (*same)->output();
    }
    if (entry.original) return;
  }
  evaluated_.push_back(&node);
  require(evaluated_.size() <= kMostEvaluatedNodes, "too many nodes depend on the length");
}

// Symbolic inference takes for granted that the node succeeds. Where all lengths differ by constants, it does
// so for every length if it does for the longest.
void LengthAnalysis::check_growing(const Node& node) const {
  const auto is_plain = [&](const Dim& dim) {
    return dim.is_constant() || (dim + spare_rows_).is_constant();
  };
  const NodeOperands longest(node, [&](const Value* input) {
    const Fact& fact = entries_.at(input).fact;
    if (!depends_on_length(fact)) return fact;
    if (!fact.symbolic) return Fact::tensor(fact.dtype, shape_of(sizes_of(input).shape));
    require(std::ranges::all_of(*fact.symbolic, is_plain), "an operand is no plain length");
    return Fact::of(tensor_for(fact, 0));
  });
  const std::vector<Fact> outputs = infer_node(node, longest.input_facts());
  for (size_t position = 0; position < outputs.size(); ++position) {
    const Value* output = node.output(position);
    require(!output || outputs[position].sizes() == sizes_of(output).shape, "a shape depends on the data");
  }
}

LengthAnalysis::Role LengthAnalysis::role(const Node& node) const {
  const auto entry = roles_.find(&node);
  return entry != roles_.end() ? entry->second : Role::kFixed;
}

const Value* LengthAnalysis::original(const Value* value) const {
  const auto entry = entries_.find(value);
  return entry != entries_.end() && entry->second.original ? entry->second.original : value;
}

LengthAnalysis::Sizes LengthAnalysis::sizes_of(const Value* value) const {
  const Fact& fact = entries_.at(value).fact;
  require(fact.kind == Kind::kTensor && fact.shape && bit_width(fact.dtype) >= 8,
          "a value is no plain tensor");
  Sizes sizes{.dtype = fact.dtype, .constant = fact.constant};
  for (const Dim& dim : *fact.shape) {
    const std::optional<int64_t> size = (dim.is_constant() ? dim : dim + spare_rows_).constant();
    require(size && (dim.is_constant() || (!sizes.growing_axis && less(1, dim) == Truth::kYes)),
            "a shape has more than one plain length");
    if (!dim.is_constant()) sizes.growing_axis = std::ssize(sizes.shape);
    sizes.shape.push_back(*size);
  }
  return sizes;
}

std::optional<int64_t> LengthAnalysis::growing_axis(const Value* value) const {
  const auto entry = entries_.find(value);
  if (entry == entries_.end() || entry->second.fact.sizes()) return std::nullopt;
  return sizes_of(value).growing_axis;
}

// Walks backwards, so that each node knows whether a later one needs it.
std::vector<Stage::Early> LengthAnalysis::prelude(std::unordered_set<Register> needed) const {
  std::vector<Stage::Early> prelude;
  for (size_t position = program_.operations.size(); position-- > first_;) {
    const Operation& operation = program_.operations[position];
    if (operation.is_group()) continue;
    const Node& node = *operation.nodes.front();
    bool is_evaluated = std::ranges::count(evaluated_, &node) > 0;
    for (const Value* output : node.outputs()) {
      const Register index = program_.registers.at(output);
      if (!output || !needed.contains(index)) continue;
      const Entry& entry = entries_.at(output);
      if (has_elements(entry.fact)) {
        prelude.push_back({.index = index, .fact = entry.fact});
      } else if (entry.original) {
        const Register source = program_.registers.at(entry.original);
        prelude.push_back({.index = index, .source = source});
        needed.insert(source);
      } else {
        is_evaluated = true;
      }
    }
    if (!is_evaluated) continue;
    prelude.push_back({.operation = &operation});
    needed.insert(operation.inputs.begin(), operation.inputs.end());
  }
  std::ranges::reverse(prelude);
  return prelude;
}

}  // namespace nnferry::engine
