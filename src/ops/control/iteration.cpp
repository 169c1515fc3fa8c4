#include "ops/control/iteration.h"

#include <algorithm>
#include <iterator>

#include "base/budget.h"
#include "base/text.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

// Nested bodies are inferred repeatedly, so both numbers are limited: no node is inferred more than
// (kMaxPasses + 1) ^ kMaxRefinedDepth times.
constexpr int kMaxPasses = 5;
constexpr int kMaxRefinedDepth = 3;

// The nesting depth is counted during inference and not read off the graph, because bodies also nest through
// function calls.
thread_local int open_bodies = 0;

Fact fact_as_kind(Kind kind, const Fact& fact) {
  if (kind == fact.kind || kind == Kind::kUnknown || fact.kind == Kind::kUnknown) return fact;
  if (kind == Kind::kOptional) return optional_of(fact, true);
  return fact.kind == Kind::kOptional && fact.item ? *fact.item : fact;
}

}  // namespace

void require_output_count(const Graph& subgraph, size_t count) {
  if (subgraph.outputs().size() == count) return;
  fail("its subgraph {} has {}, but must have {}", quote(subgraph.name),
       counted(std::ssize(subgraph.outputs()), "output"), count);
}

NestingGuard::NestingGuard() : depth_(open_bodies++) {}

NestingGuard::~NestingGuard() { --open_bodies; }

LoopInvariant::LoopInvariant(Infer& c, const Body& body, std::vector<Fact> inputs)
    : body_(body), first_inputs_(inputs), inputs_(std::move(inputs)) {
  const NestingGuard nesting;
  for (int pass = 0; pass < kMaxPasses && nesting.depth() < kMaxRefinedDepth; ++pass) {
    outputs_ = c.infer_subgraph(body.graph, inputs_);
    if (!outputs_ || !widen_state()) return;
  }
  for (size_t i = 0; i < body.carried_count; ++i) {
    Fact& state = inputs_[body.first_carried_input + i];
    state = type_only(state);
  }
  outputs_ = c.infer_subgraph(body.graph, inputs_);
}

bool LoopInvariant::widen_state() {
  bool changed = false;
  for (size_t i = 0; i < body_.carried_count; ++i) {
    Fact& state = inputs_[body_.first_carried_input + i];
    if (widen(state, fact_as_kind(state.kind, (*outputs_)[body_.first_carried_output + i]), marker_))
      changed = true;
  }
  return changed;
}

std::vector<Fact> LoopInvariant::results(const Dim& trips) const {
  require(outputs_ || less(0, trips) != Truth::kYes, "its body cannot succeed");
  std::vector<Fact> facts;
  for (size_t i = 0; i < body_.carried_count; ++i) facts.push_back(final_value(i, trips));
  for (size_t i = 0; i < body_.scan_output_count(); ++i) {
    facts.push_back(slice(body_.first_scan_output() + i, trips));
  }
  return facts;
}

Fact LoopInvariant::final_value(size_t carried, const Dim& trips) const {
  const Fact& initial = first_inputs_[body_.first_carried_input + carried];
  if (!outputs_) return initial;
  const Fact& before = inputs_[body_.first_carried_input + carried];
  const Fact& after = (*outputs_)[body_.first_carried_output + carried];
  if (trips == 0) return fact_as_kind(after.kind, initial);
  Fact result = less(0, trips) == Truth::kYes ? after : merge(fact_as_kind(after.kind, initial), after);

  // If every iteration changes a size by the same amount, its final value is first + growth * trips.
  const auto extrapolate = [&](Dim& size, const Dim& first, const Dim& old_size, const Dim& new_size) {
    const Dim growth = new_size - old_size;
    if (!marker_.has_newer_unknown(size) || marker_.has_newer_unknown(growth)) return;
    const Dim last = first + growth * trips;
    if (less(last, 0) != Truth::kYes) size = last;
  };
  if (initial.shape && initial.rank() == before.rank() && initial.rank() == after.rank()) {
    for (size_t axis = 0; axis < initial.shape->size(); ++axis) {
      extrapolate((*result.shape)[axis], (*initial.shape)[axis], (*before.shape)[axis], (*after.shape)[axis]);
    }
  }
  if (initial.kind == after.kind && initial.length && before.length && after.length && result.length) {
    extrapolate(*result.length, *initial.length, *before.length, *after.length);
  }
  return result;
}

Fact LoopInvariant::slice(size_t output, const Dim& trips) const {
  if (!outputs_) return Fact::tensor(body_output_fact(body_.graph, output).dtype);
  const Fact& fact = (*outputs_)[output];
  require(fact.kind == Kind::kTensor || fact.kind == Kind::kUnknown, "a scan output is {}, not a tensor",
          fact.text());
  Fact result = Fact::tensor(fact.dtype, fact.shape);
  if (!result.shape || less(0, trips) == Truth::kYes) return result;
  // The loop may run zero times, and then sizes that were introduced inside the body are undefined.
  for (Dim& size : *result.shape) {
    if (marker_.has_newer_unknown(size)) size = Dim::unknown();
  }
  return result;
}

LoopState::LoopState(const Body& body, std::vector<Datum> initial)
    : carried(std::move(initial)), slices(body.scan_output_count()), body_(body) {
  for (const Datum& value : carried) kinds_.push_back(value.kind());
}

std::vector<Datum> LoopState::step(Eval& c, std::vector<Datum> inputs) {
  for (size_t i = 0; i < carried.size(); ++i) {
    inputs.insert(inputs.begin() + static_cast<int64_t>(body_.first_carried_input + i),
                  as_kind(kinds_[i], carried[i]));
  }
  std::vector<Datum> outputs = c.run(body_.graph, std::move(inputs));
  for (size_t i = 0; i < carried.size(); ++i) {
    Datum& next = outputs[body_.first_carried_output + i];
    const bool plain = kinds_[i] != Kind::kOptional && next.kind() != Kind::kOptional;
    const bool typed = carried[i].dtype() != DType::kUnknown && next.dtype() != DType::kUnknown;
    if ((plain && next.kind() != kinds_[i]) || (typed && next.dtype() != carried[i].dtype())) {
      fail("carried value {} changes its type from {} to {}", i, carried[i].type_text(), next.type_text());
    }
    carried[i] = std::move(next);
  }
  for (size_t i = 0; i < slices.size(); ++i) {
    // Checks the memory of the list itself, which grows even if all slices share one buffer.
    if (slices[i].size() == slices[i].capacity()) affordable<Tensor>(4 * std::ssize(slices[i]));
    slices[i].push_back(outputs[body_.first_scan_output() + i].tensor());
  }
  outputs.resize(body_.first_carried_output);
  return outputs;
}

Datum as_kind(Kind kind, Datum value) {
  if (kind == value.kind() || kind == Kind::kUnknown) return value;
  if (kind == Kind::kOptional) return Datum::optional(std::move(value));
  return value.kind() == Kind::kOptional ? value.item(0) : value;
}

Fact stacked(const Fact& slice, const Dim& count, int64_t axis) {
  std::optional<Shape> shape = slice.shape;
  if (shape) shape->insert(shape->begin() + normalize_axis(axis, std::ssize(*shape) + 1), count);
  return Fact::tensor(slice.dtype, std::move(shape));
}

Fact unstacked(const Fact& whole, int64_t axis) {
  std::optional<Shape> shape = whole.shape;
  if (shape) shape->erase(shape->begin() + normalize_axis(axis, std::ssize(*shape)));
  return Fact::tensor(whole.dtype, std::move(shape));
}

Tensor stack(std::span<const Tensor> slices, int64_t axis) {
  const Tensor& first = slices.front();
  const int64_t along = normalize_axis(axis, first.rank() + 1);
  Ints shape = first.shape();
  shape.insert(shape.begin() + along, 1);
  std::vector<Tensor> parts;
  for (const Tensor& slice : slices) {
    if (slice.shape() != first.shape()) {
      fail("{} and {} cannot be stacked", first.type_text(), slice.type_text());
    }
    parts.push_back(slice.reshaped(shape));
  }
  return concatenate(parts, along);
}

Tensor slice_at(const Tensor& whole, int64_t axis, int64_t index) {
  const int64_t along = normalize_axis(axis, whole.rank());
  Ints shape = whole.shape();
  shape.erase(shape.begin() + along);
  return narrow(whole, along, index, 1).reshaped(std::move(shape));
}

Fact body_output_fact(const Graph& graph, size_t output) {
  const Port& port = graph.outputs()[output];
  const Fact declared = Fact::declared(port.declared.type);
  const Fact& inferred = port.value->fact;
  return Fact::tensor(inferred.dtype != DType::kUnknown ? inferred.dtype : declared.dtype,
                      inferred.shape ? inferred.shape : declared.shape);
}

Tensor empty_scan_output(const Fact& inferred, const Fact& stated) {
  const DType dtype = inferred.dtype != DType::kUnknown ? inferred.dtype : stated.dtype;
  if (dtype == DType::kUnknown) {
    unsupported("the body does not run, and the type of its output is not known; declare that type");
  }
  const Shape shape = inferred.shape.value_or(stated.shape.value_or(Shape{0}));
  Ints sizes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim fallback = stated.rank() == std::ssize(shape) ? (*stated.shape)[axis] : 0;
    sizes.push_back(shape[axis].constant().value_or(fallback.constant().value_or(0)));
  }
  return Tensor::zeros(dtype, std::move(sizes));
}

}  // namespace nnferry
