// Pooling_v1 pads with zeros even for a maximum, and always divides a mean by the whole kernel.

#include <limits>

#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/translation.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

Term padded_with(Term x, const Ints& before, const Ints& after, double value) {
  const Ints pads = joined(joined({0, 0}, before), joined({0, 0}, after));
  return pads == Ints(8, 0) ? x : x.apply("Pad", {x.builder().ints(pads), x.like(value)});
}

Value* pooling_v1(Builder& b, MxNode& n) {
  Term x(b, n.input(0));
  require_rank(x, 4);
  const std::string_view type = n.choice("pool_type", {"max", "avg", "sum"}, "max");
  const bool rounds_up = n.choice("pooling_convention", {"valid", "full"}, "valid") == "full";
  if (n.flag("global_pool")) {
    n.ignore({"kernel", "stride", "pad"});
    return x.reduce(type == "max" ? "ReduceMax" : type == "avg" ? "ReduceMean" : "ReduceSum", {2, 3});
  }
  const Ints kernel = n.tuple("kernel", 2, 1, std::nullopt);
  const Ints stride = n.tuple("stride", 2, 1, 1);
  const Ints pad = n.tuple("pad", 2, 0, 0);
  x = padded_with(x, pad, pad, 0);
  if (rounds_up) {
    const double neutral = type == "max" ? -std::numeric_limits<double>::infinity() : 0;
    x = padded_with(x, {0, 0}, {stride[0] - 1, stride[1] - 1}, neutral);
  }
  const Term y =
      x.apply(type == "max" ? "MaxPool" : "AveragePool", {}, {{"kernel_shape", kernel}, {"strides", stride}});
  return type == "sum" ? y * static_cast<double>(element_count(kernel)) : y;
}

}  // namespace

Translations pooling_v1_translations() { return {{"Pooling_v1", pooling_v1}}; }

}  // namespace nnferry::mxnet
