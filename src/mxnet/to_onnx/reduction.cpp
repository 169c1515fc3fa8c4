#include <algorithm>

#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

Ints reduced_axes(MxNode& n, int64_t rank) {
  const Ints listed = normalize_axes(n.tuple("axis"), rank);
  const bool exclude = n.flag("exclude");
  Ints axes = iota(rank);
  // Without `axis` everything is reduced, whatever `exclude` says.
  if (listed.empty()) return axes;
  std::erase_if(axes, [&](int64_t axis) { return (std::ranges::count(listed, axis) > 0) == exclude; });
  return axes;
}

Translate reduction(const std::string& op_type) {
  return [=](Builder& b, MxNode& n) {
    Value* x = n.input(0);
    const Ints axes = reduced_axes(n, b.rank(x));
    // Where no axis remains, MXNet's result has shape (1,).
    const bool keep = n.flag("keepdims") || b.rank(x) == 1;
    if (axes.empty()) return x;
    Value* y = b.op(op_type, {x, b.ints(axes)}, {{"keepdims", keep}});
    return b.rank(y) == 0 ? b.op("Reshape", {y, b.ints({1})}) : y;
  };
}

}  // namespace

Translations reduction_translations() {
  return {
      {"max", reduction("ReduceMax")},   {"mean", reduction("ReduceMean")}, {"min", reduction("ReduceMin")},
      {"prod", reduction("ReduceProd")}, {"sum", reduction("ReduceSum")},
  };
}

}  // namespace nnferry::mxnet
