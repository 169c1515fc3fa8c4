// The versions at which operators started to accept sequences, optionals or plain values.

#include "base/text.h"
#include "ops/control/merge_facts.h"
#include "opset/rules.h"

namespace nnferry::opset {
namespace {

// From version 18 on, a plain value counts as an optional that holds it.
bool takes_optional(Rewrite& r) {
  const Value* input = r.node().input(0);
  if (input != nullptr && input->fact.kind == Kind::kUnknown)
    unsupported("whether {} is an optional is not known", quote(input->name()));
  return input != nullptr && input->fact.kind == Kind::kOptional;
}

void get_from_optional_only(Rewrite& r) {
  if (!takes_optional(r)) r.replace_with({r.input(0)});
}

void ask_optional_only(Rewrite& r) {
  if (!takes_optional(r)) r.replace_with({r.scalar(r.node().input(0) != nullptr ? 1 : 0, DType::kBool)});
}

// A shape that is compatible with the items of the sequence.
Ints item_sizes(Term sequence) {
  Ints sizes;
  for (const Dim& size : any_item(sequence.fact()).shape.value_or(Shape{}))
    sizes.push_back(size.constant().value_or(0));
  return sizes;
}

// Identity on a sequence is removed. A graph output needs a producing node, so there it becomes inserting a
// dummy item and erasing it again.
void skip_for_sequence(Rewrite& r) {
  const Term input = r.input(0);
  if (input.fact().kind != Kind::kSequence) return;
  if (!r.node().output()->is_output()) {
    r.replace_with({input});
    return;
  }
  const Term longer =
      input.apply("SequenceInsert", {r.constant(Tensor::zeros(input.dtype(), item_sizes(input)))});
  r.replace_with({longer.apply("SequenceErase")});
}

void skip_for_optional(Rewrite& r) {
  if (r.input(0).fact().kind == Kind::kOptional && !r.node().output()->is_output())
    r.replace_with({r.input(0)});
}

constexpr Step kContainersSteps[] = {
    {"Identity", 14, nullptr, skip_for_sequence},
    {"Identity", 16, nullptr, skip_for_optional},
    {"OptionalGetElement", 18, nullptr, get_from_optional_only},
    {"OptionalHasElement", 18, nullptr, ask_optional_only},
};

}  // namespace

Steps containers_steps() { return kContainersSteps; }

}  // namespace nnferry::opset
