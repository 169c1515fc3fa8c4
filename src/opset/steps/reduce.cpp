#include <algorithm>

#include "opset/rules.h"
#include "opset/steps/common.h"

namespace nnferry::opset {
namespace {

void axes_to_input(Rewrite& r) {
  if (!r.integers("axes").empty()) r.attribute_to_input("axes");
  r.drop("axes");
}

bool has_no_axes(Rewrite& r) {
  const std::optional<Term> axes = r.optional_input("axes");
  return !axes || axes->fact().sizes() == Ints{0} || r.integers("axes").empty();
}

// A reduction over no axes, which treats each element on its own.
Term reduce_each_element(Rewrite& r) {
  const Term x = r.input(0);
  if (r.node().is("ReduceL1") || r.node().is("ReduceL2")) return x.apply("Abs");
  if (r.node().is("ReduceLogSum")) return x.apply("Log");
  return r.node().is("ReduceSumSquare") ? x * x : x;
}

void axes_to_attribute(Rewrite& r) {
  r.drop("noop_with_empty_axes");
  if (!has_no_axes(r)) return r.input_to_attribute("axes");
  r.drop("axes");
  if (r.flag("noop_with_empty_axes")) r.replace_with({reduce_each_element(r)});
}

// ReduceMax or ReduceMin computed in float. An empty reduction then gives an infinity, which the caller must
// map to the limit of the original type.
Term extreme_as_float(Rewrite& r) {
  r.set_input("data", r.input(0).cast(DType::kFloat));
  return r.term(r.stepped()[0]);
}

void widen_bytes(Rewrite& r) {
  const DType type = r.input(0).fact().dtype;
  if (type != DType::kInt8 && type != DType::kUint8) return;
  const int lowest = type == DType::kInt8 ? -128 : 0;
  const Term y = extreme_as_float(r);
  r.replace_with({y.apply("Clip", {y.like(lowest), y.like(lowest + 255)}).cast(type)});
}

void widen_bool(Rewrite& r) {
  if (r.input(0).fact().dtype == DType::kBool) r.replace_with({extreme_as_float(r) > 0});
}

// Without `select_last_index`, the last maximum or minimum is found by reversing the axis.
void select_first_index(Rewrite& r) {
  r.drop("select_last_index");
  if (!r.flag("select_last_index")) return;
  const Term x = r.input(0);
  const int64_t axis = r.integer("axis");
  r.set_inputs({x.slice(axis, -1, INT64_MIN, -1)});
  r.replace_with({x.size(axis).squeeze({0}) - 1 - r.term(r.stepped()[0])});
}

constexpr Step negative_axes(std::string_view op) { return {op, 11, nullptr, axes_from_front}; }
constexpr Step axes_input_step(std::string_view op, int version) {
  return {op, version, axes_to_input, axes_to_attribute};
}

// clang-format off
constexpr Step kReduceSteps[] = {
    negative_axes("ReduceL1"), retyped("ReduceL1", 13), axes_input_step("ReduceL1", 18),
    negative_axes("ReduceL2"), retyped("ReduceL2", 13), axes_input_step("ReduceL2", 18),
    negative_axes("ReduceLogSum"), retyped("ReduceLogSum", 13), axes_input_step("ReduceLogSum", 18),
    negative_axes("ReduceLogSumExp"), retyped("ReduceLogSumExp", 13), axes_input_step("ReduceLogSumExp", 18),
    negative_axes("ReduceMax"), retyped("ReduceMax", 13), axes_input_step("ReduceMax", 18),
    negative_axes("ReduceMean"), retyped("ReduceMean", 13), axes_input_step("ReduceMean", 18),
    negative_axes("ReduceMin"), retyped("ReduceMin", 13), axes_input_step("ReduceMin", 18),
    negative_axes("ReduceProd"), retyped("ReduceProd", 13), axes_input_step("ReduceProd", 18),
    negative_axes("ReduceSum"), axes_input_step("ReduceSum", 13),
    negative_axes("ReduceSumSquare"), retyped("ReduceSumSquare", 13), axes_input_step("ReduceSumSquare", 18),

    {"ReduceMax", 12, nullptr, widen_bytes}, {"ReduceMax", 20, nullptr, widen_bool},
    {"ReduceMin", 12, nullptr, widen_bytes}, {"ReduceMin", 20, nullptr, widen_bool},

    {"ArgMax", 11, nullptr, axis_from_front}, {"ArgMax", 12, nullptr, select_first_index},
    {"ArgMin", 11, nullptr, axis_from_front}, {"ArgMin", 12, nullptr, select_first_index},
    retyped("ArgMax", 13), retyped("ArgMin", 13),
};
// clang-format on

}  // namespace

Steps reduce_steps() { return kReduceSteps; }

}  // namespace nnferry::opset
