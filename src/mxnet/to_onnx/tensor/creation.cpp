// Operators that make a tensor from their attributes, and at most the shape of an input.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "mxnet/to_onnx/tensor/shaping.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

DType read_dtype(MxNode& n) {
  n.ignore({"ctx"});
  return n.dtype("dtype").value_or(DType::kFloat);
}

// MXNet 2 writes a number under three names, of which `value_type` picks one.
double read_number(MxNode& n, std::string_view plain, std::array<std::string_view, 3> by_type) {
  if (!n.has("value_type")) return n.real(plain);
  n.ignore({by_type[0], by_type[1], by_type[2]});
  return n.real(by_type[n.choice("value_type", {"0", "1", "2"}).front() - '0']);
}

Value* zeros(Builder& b, MxNode& n) { return filled(read_sizes(b, n), 0, read_dtype(n)); }
Value* ones(Builder& b, MxNode& n) { return filled(read_sizes(b, n), 1, read_dtype(n)); }
Value* full(Builder& b, MxNode& n) {
  const double value = read_number(n, "value", {"int_value", "uint_value", "double_value"});
  return filled(read_sizes(b, n), value, read_dtype(n));
}

Translate input_filled_with(double value) {
  return [value](Builder& b, MxNode& n) -> Value* {
    n.ignore({"dtype"});  // MXNet keeps the type of the input
    const Term x(b, n.input(0));
    return filled(x.sizes(), value, x.dtype());
  };
}

Value* full_like(Builder& b, MxNode& n) {
  n.ignore({"ctx"});
  const Term x(b, n.input(0));
  return filled(x.sizes(), n.real("fill_value"), n.dtype("dtype").value_or(x.dtype()));
}

int64_t stored_count(double count) {
  constexpr double kMaxStored = 1 << 26;
  require(count >= 0, "its attributes give it {} elements; check their signs", count);
  if (count > kMaxStored) unsupported("it has {} elements; nnferry stores up to {}", count, kMaxStored);
  return static_cast<int64_t>(count);
}

// MXNet converts the start and the step to the result's type first.
double in_type(double number, DType dtype) { return Tensor::scalar(number).cast(dtype).item<double>(); }

Term progression(Builder& b, int64_t count, double start, double step, int64_t repeat, DType dtype) {
  std::vector<double> values(count);
  for (int64_t index = 0; index < count; ++index) {
    const int64_t steps = index / repeat;
    values[index] = start + static_cast<double>(steps) * step;
  }
  return {b, b.constant(Tensor::vector(std::move(values)).cast(dtype))};
}

Value* arange(Builder& b, MxNode& n) {
  if (n.flag("infer_range") && !n.has("stop"))
    unsupported("it leaves its end to be inferred; give it the attribute 'stop'");
  const DType dtype = read_dtype(n);
  const double start = n.has("stop") ? n.real("start") : 0;
  const double stop = n.real(n.has("stop") ? "stop" : "start");
  const double step = n.real("step", 1);
  require(step != 0, "attribute 'step' is 0; it must be positive or negative");
  const int64_t repeat = n.positive("repeat", 1);
  const double count = std::max(std::ceil((stop - start) / step), 0.0) * static_cast<double>(repeat);
  return progression(b, stored_count(count), in_type(start, dtype), in_type(step, dtype), repeat, dtype);
}

Value* arange_like(Builder& b, MxNode& n) {
  n.ignore({"ctx"});
  const Term x(b, n.input(0));
  const double start = n.real("start", 0);
  const double step = n.real("step", 1);
  const int64_t repeat = n.positive("repeat", 1);
  const Term count = n.has("axis") ? x.size(n.integer("axis")) : x.apply("Size").unsqueeze({0});
  Term y = positions(count);
  if (repeat != 1) y = y / repeat;
  y = y.cast(x.dtype());
  if (step != 1) y = y * step;
  if (start != 0) y = y + start;
  return n.has("axis") ? y : y.reshape({x.sizes()});
}

Value* linspace(Builder& b, MxNode& n) {
  n.ignore({"step"});
  const int64_t count = stored_count(static_cast<double>(n.integer("num")));
  const int64_t intervals = n.flag("endpoint", true) ? count - 1 : count;
  const double start = read_number(n, "start", {"start_int", "start_uint", "start_double"});
  const double span = read_number(n, "stop", {"stop_int", "stop_uint", "stop_double"}) - start;
  const double step = intervals > 0 ? span / static_cast<double>(intervals) : 0;
  return progression(b, count, start, step, 1, read_dtype(n));
}

Value* unit_diagonal(Builder& b, int64_t rows, int64_t columns, int64_t offset, DType dtype) {
  std::vector<uint8_t> values(stored_count(static_cast<double>(rows * columns)));
  for (int64_t row = std::max<int64_t>(-offset, 0); row < std::min(rows, columns - offset); ++row)
    values[row * columns + row + offset] = 1;
  return b.constant(Tensor::of({rows, columns}, std::move(values)).cast(dtype));
}

Value* eye(Builder& b, MxNode& n) {
  const int64_t rows = n.positive("N");
  const bool is_square = !n.has("M") || (n.integer("M") == 0 && n.node().op == "_eye");
  return unit_diagonal(b, rows, is_square ? rows : n.positive("M"), n.integer("k", 0), read_dtype(n));
}

Value* identity_matrix(Builder& b, MxNode& n) {
  const Ints sizes = n.tuple("shape", 2, 0, std::nullopt);
  return unit_diagonal(b, sizes[0], sizes[1], 0, read_dtype(n));
}

}  // namespace

Translations creation_translations() {
  return {
      {"_arange", arange},
      {"_contrib_arange_like", arange_like},
      {"_eye", eye},
      {"_full", full},
      {"_linspace", linspace},
      {"_npi_arange", arange},
      {"_npi_eye", eye},
      {"_npi_full_like", full_like},
      {"_npi_identity", identity_matrix},
      {"_npi_ones", ones},
      {"_npi_zeros", zeros},
      {"_ones", ones},
      {"_zeros", zeros},
      {"ones_like", input_filled_with(1), expects_its_output},
      {"zeros_like", input_filled_with(0), expects_its_output},
  };
}

}  // namespace nnferry::mxnet
