#include "mxnet/to_onnx/quant/int8.h"

#include <cmath>
#include <cstdint>

#include "base/text.h"

namespace nnferry::mxnet {

Range Range::between(Builder& b, double least, double most) {
  const auto end = [&](double value) {
    return Term(b, b.constant(Tensor::vector<float>({static_cast<float>(value)})));
  };
  return {end(least), end(most)};
}

Range Range::of(Term values) {
  const auto end = [&](const char* op_type) {
    return values.reduce(op_type, iota(values.rank())).reshape({1});
  };
  return {end("ReduceMin"), end("ReduceMax")};
}

std::optional<Range> Range::calibrated(Builder& b, MxNode& n) {
  const bool has_least = n.has("min_calib_range");
  if (!n.has("max_calib_range") || !has_least) return std::nullopt;
  return between(b, n.real("min_calib_range"), n.real("max_calib_range"));
}

Range Range::read(Builder& b, MxNode& n, size_t position) {
  return {Term(b, n.input(position)).reshape({1}), Term(b, n.input(position + 1)).reshape({1})};
}

Term Range::magnitude() const {
  const Term below = least.apply("Abs");
  return below.apply("Max", {most.apply("Abs")});
}

Term Range::step(double levels) const {
  constexpr double kSmallest = 1e-18;  // keeps a tensor of zeros from dividing by zero
  return (magnitude() / levels).apply("Max", {most.like(kSmallest)}).squeeze({0});
}

double levels_of(DType dtype) {
  if (dtype == DType::kInt32) return INT32_MAX;
  return dtype == DType::kUint8 ? 255.5 : 127.5;
}

double whole_levels_of(DType dtype) { return std::floor(levels_of(dtype)); }

Term to_steps(Term real, Term step, DType dtype) {
  if (dtype != DType::kInt32) return real.apply("QuantizeLinear", {step, real.builder().scalar(0, dtype)});
  constexpr double kLimit = 2147483520;  // the largest float that fits in int32
  return (real / step).apply("Round").apply("Clip", {real.like(-kLimit), real.like(kLimit)}).cast(dtype);
}

Term from_steps(Term steps, Term step) {
  if (steps.dtype() == DType::kInt32) return steps.cast(DType::kFloat) * step;
  // Built without Term, which would fold a small weight back into floats.
  Builder& b = steps.builder();
  return {b, b.op("DequantizeLinear", {steps, step, steps.like(0)})};
}

Quantized Quantized::read(Builder& b, MxNode& n, size_t position, size_t range_position) {
  const Term steps(b, n.input(position));
  const DType dtype = steps.dtype();
  require(dtype == DType::kInt8 || dtype == DType::kUint8 || dtype == DType::kInt32,
          "{} is {}; the node needs quantized integers", quote(n.input(position)->name()),
          steps.fact().text());
  return {steps, Range::read(b, n, range_position)};
}

Quantized Quantized::from(Term real, const Range& range, DType dtype) {
  return {to_steps(real, range.step(levels_of(dtype)), dtype), range};
}

Quantized Quantized::product(Term real, const Quantized& left, const Quantized& right) {
  // MXNet computes the range of the sums with 127 or 255 levels per factor, not 127.5 or 255.5.
  const auto whole_step = [](const Quantized& x) { return x.range.step(whole_levels_of(x.steps.dtype())); };
  const Term left_whole_step = whole_step(left);
  const Term magnitude = left_whole_step * whole_step(right) * levels_of(DType::kInt32);
  const Term left_step = left.step();
  return {to_steps(real, left_step * right.step(), DType::kInt32),
          Range::around_zero(magnitude.reshape({1}))};
}

NodeOutputs Quantized::outputs(const char* least_name, const char* most_name) const {
  NodeOutputs all(steps);
  all.push_back({range.least, least_name});
  all.push_back({range.most, most_name});
  return all;
}

Fact expected_by_part(const SymbolNode& part, const BackwardQuery& node) {
  const Translation* translation = find_translation(part.op);
  if (translation == nullptr || node.position != 0) return {};
  BackwardQuery inner = {.attributes = AttributeReader(part), .weight = node.weight, .output = node.output};
  return Fact::tensor(DType::kUnknown, translation->expects(inner).shape);
}

}  // namespace nnferry::mxnet
