#include "mxnet/to_onnx/translation.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

struct Ranking {
  Term data;  // flattened, if there is no axis
  int64_t axis;
  Term values;
  Term indices;
};

// The first `count` in order, or all of them if it is not positive.
Ranking ranked(Builder& b, MxNode& n, int64_t count, bool ascends_by_default) {
  Term x(b, n.input(0));
  // axis=None flattens the input, whereas an absent `axis` means the last one. Elsewhere the two are the
  // same.
  if (!n.has("axis") && n.node().attributes.contains("axis")) x = x.reshape({-1});
  const int64_t axis = normalize_axis(n.integer("axis", -1), x.rank());
  Value* k = count > 0 ? b.ints({count}) : static_cast<Value*>(x.size(axis));
  const bool largest = !n.flag("is_ascend", ascends_by_default);
  const Values best = b.op_with_outputs(2, "TopK", {x, k}, {{"axis", axis}, {"largest", largest}});
  return {x, axis, {b, best[0]}, {b, best[1]}};
}

// MXNet sorts by value alone, with std::sort or std::partial_sort. Their order of equal values depends on the
// C++ library, and its GPU kernels have yet another, so there is no rule that a translation could follow.
void note_order_of_ties(MxNode& n) {
  n.note("topk and argsort give equal values in the order of their indices; MXNet's order is arbitrary");
}

DType index_type(MxNode& n) { return n.dtype("dtype").value_or(DType::kFloat); }

Term filled_like(Term x, Term value) { return value.apply("Expand", {x.sizes()}); }

Term mask_of(const Ranking& ranking) {
  const Term zeros = filled_like(ranking.data, ranking.data.like(0));
  const Term ones = filled_like(ranking.indices, ranking.data.like(1));
  return zeros.apply("ScatterElements", {ranking.indices, ones}, {{"axis", ranking.axis}});
}

NodeOutputs topk(Builder& b, MxNode& n) {
  const Ranking ranking = ranked(b, n, n.integer("k", 1), false);
  const std::string_view result = n.choice("ret_typ", {"indices", "value", "both", "mask"}, "indices");
  const DType dtype = index_type(n);
  if (result != "value") note_order_of_ties(n);
  if (result == "indices") return {ranking.indices.cast(dtype)};
  if (result == "mask") {
    const Term x(b, n.input(0));
    const Term mask = mask_of(ranking);
    return {mask.rank() == x.rank() ? mask : mask.reshape({x.sizes(0, x.rank())})};
  }
  NodeOutputs outputs(ranking.values, "output0");
  if (result == "both") outputs.push_back({ranking.indices.cast(dtype), "output1"});
  return outputs;
}

NodeOutputs sort(Builder& b, MxNode& n) { return {ranked(b, n, 0, true).values, "output0"}; }

Value* argsort(Builder& b, MxNode& n) {
  note_order_of_ties(n);
  return ranked(b, n, 0, true).indices.cast(index_type(n));
}

}  // namespace

Translations ordering_translations() { return {{"argsort", argsort}, {"sort", sort}, {"topk", topk}}; }

}  // namespace nnferry::mxnet
