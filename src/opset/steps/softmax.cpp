// Before version 13, Softmax and its relatives treat all axes from `axis` on as one row.

#include <algorithm>

#include "opset/rules.h"
#include "opset/shared/indices.h"
#include "opset/steps/common.h"

namespace nnferry::opset {
namespace {

// Whether "along `axis`" and "over all axes from `axis` on" give the same rows.
bool ends_at_axis(Rewrite& r) {
  if (r.integer("axis") == -1) return true;
  const Term x = r.input(0);
  const Shape after = part_of(x.shape(), normalize_axis(r.integer("axis"), x.rank()) + 1, x.rank());
  return std::ranges::all_of(after, [](const Dim& size) { return size == 1; });
}

void along_one_axis(Rewrite& r) {
  const Term x = r.input(0);
  if (r.integer("axis") == -1 || (x.fact().shape && ends_at_axis(r))) return;
  r.set_inputs({x.apply("Flatten", {}, {{"axis", r.integer("axis")}})});
  r.set({"axis", 1});
  r.replace_with({reshape_exactly(r.term(r.stepped()[0]), {x.sizes()})});
}

void along_trailing_axes(Rewrite& r) {
  if (ends_at_axis(r)) return;
  const Term x = r.input(0);
  Ints swap = iota(x.rank());
  std::swap(swap[normalize_axis(r.integer("axis"), x.rank())], swap.back());
  r.set_inputs({x.transpose(swap)});
  r.set({"axis", x.rank() - 1});
  r.replace_with({r.term(r.stepped()[0]).transpose(swap)});
}

constexpr Step kSoftmaxSteps[] = {
    {"Hardmax", 11, nullptr, axis_from_front},    {"Hardmax", 13, along_one_axis, along_trailing_axes},
    {"LogSoftmax", 11, nullptr, axis_from_front}, {"LogSoftmax", 13, along_one_axis, along_trailing_axes},
    {"Softmax", 11, nullptr, axis_from_front},    {"Softmax", 13, along_one_axis, along_trailing_axes},
};

}  // namespace

Steps softmax_steps() { return kSoftmaxSteps; }

}  // namespace nnferry::opset
