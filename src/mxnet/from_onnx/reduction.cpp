#include "mxnet/from_onnx/onnx_node.h"
#include "mxnet/from_onnx/shaping.h"

namespace nnferry::mxnet::from_onnx {
namespace {

Syms reduce(const OnnxNode& n, const char* op) {
  const Ints axes = normalize_axes(n.integers("axes"), n.rank(0));
  if (n.rank(0) == 0 || (axes.empty() && n.flag("noop_with_empty_axes"))) return {n.sym(0)};
  require_rank_within(n.shape(0));
  return {n.sym(0).apply(
      op, {{"axis", axes.empty() ? iota(n.rank(0)) : axes}, {"keepdims", n.flag("keepdims")}})};
}

// MXNet's argmax and argmin return the index in the input's type, so that type must represent it exactly.
Sym position_of_extreme(const OnnxNode& n, const char* op) {
  constexpr int64_t kMaxExactFloat = 1 << 24;
  const int64_t axis = n.axis();
  const Dim& size = n.shape(0)[axis];
  const bool fits = is_float(n.dtype(0)) && less(kMaxExactFloat, size) != Truth::kYes;
  const Sym x = fits ? n.sym(0) : n.sym(0).cast(DType::kDouble);
  const MxAttributes along = {{"axis", axis}, {"keepdims", n.flag("keepdims", true)}};
  if (!n.flag("select_last_index")) return x.apply(op, along);
  const Sym from_end = x.apply("reverse", {{"axis", Ints{axis}}}).apply(op, along);
  return from_end.with("_rminus_scalar", static_cast<double>(fixed(size) - 1));
}

Syms search(const OnnxNode& n, const char* op) { return {position_of_extreme(n, op).cast(DType::kInt64)}; }

Syms hardmax(const OnnxNode& n, const char*) {
  require_rank_within(n.shape(0));
  const Sym best = position_of_extreme(n, "argmax");
  Ints along(n.rank(0), 1);
  along[n.axis()] = -1;
  const MxAttributes range = {
      {"start", 0}, {"stop", fixed(n.shape(0)[n.axis()])}, {"dtype", type_name(best.dtype)}};
  const Sym positions = n.builder().op("_arange", {}, range, best.dtype).apply("Reshape", {{"shape", along}});
  return {best.with("broadcast_equal", positions).cast(n.result_type())};
}

Syms softmax(const OnnxNode& n, const char* op) { return {n.real_sym(0).apply(op, {{"axis", n.axis()}})}; }

Syms top_k(const OnnxNode& n, const char*) {
  if (n.needs(1)) n.note("among equal values, MXNet's topk may pick other indices than ONNX's TopK");
  const Sym values = n.sym(0).apply("topk", {{"axis", n.axis()},
                                             {"k", n.integer("K")},
                                             {"ret_typ", "both"},
                                             {"is_ascend", !n.flag("largest")},
                                             {"dtype", "int64"}});
  return {values, values.output(1, DType::kInt64)};
}

constexpr Translation kReductionTranslations[] = {
    {"ArgMax", search, "argmax"},
    {"ArgMin", search, "argmin"},
    {"Hardmax", hardmax},
    {"LogSoftmax", softmax, "log_softmax"},
    {"ReduceMax", reduce, "max"},
    {"ReduceMean", reduce, "mean"},
    {"ReduceMin", reduce, "min"},
    {"ReduceProd", reduce, "prod"},
    {"ReduceSum", reduce, "sum"},
    {"Softmax", softmax, "softmax"},
    {"TopK", top_k},
};

}  // namespace

Translations reduction_translations() { return kReductionTranslations; }

}  // namespace nnferry::mxnet::from_onnx
