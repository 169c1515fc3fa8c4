#include "verify/rounding.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace nnferry {
namespace {

constexpr int kProbes = 8;
// Later operands up to this size are settings, such as Resize's scales, and not data.
constexpr int64_t kLargestSetting = 8;

// In [-1, 1]. Equal values move alike, so that exact ties stay ties. Each odd probe mirrors the one before.
double direction(double value, int probe, size_t operand) {
  const double sign = probe % 2 == 0 ? 1 : -1;
  if (probe < 2) return operand == 0 ? sign : 0;
  uint64_t hash = std::bit_cast<uint64_t>(value) + probe / 2 + operand * kProbes;
  for (int round = 0; round < 3; ++round) hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
  return sign * (static_cast<double>(hash >> 11) * 0x1p-52 - 1);
}

double last_digits(DType dtype) {
  return dtype == DType::kBfloat16 ? 0x1p-7 : dtype == DType::kFloat16 ? 0x1p-10 : 0x1p-19;
}

// Between integers that go in and come out, only the scales can stand for the rounding.
bool requantizes(const Node& node) { return node.op_type.starts_with("QLinear") || node.op_type == "QGemm"; }

Bindings nudged(const Evaluation& evaluation, int probe) {
  const Node& node = *evaluation.node;
  Bindings operands = evaluation.operands;
  for (auto& [value, datum] : operands) {
    if (datum.kind() != Kind::kTensor || !is_float(datum.dtype())) continue;
    const size_t position = std::ranges::find(node.inputs(), value) - node.inputs().begin();
    const bool is_setting = position > 0 && datum.tensor().size() <= kLargestSetting;
    const bool is_scale = requantizes(node);
    if (!is_scale && (is_setting || value->fact.constant)) continue;
    const double step = is_scale ? 1e-4 : last_digits(datum.dtype());
    std::vector<double> elements = datum.tensor().as<double>().copy();
    for (double& element : elements) {
      const bool is_exact = !is_scale && std::trunc(element * 4) == element * 4;
      if (!is_exact) element *= 1 + step * direction(element, probe, position);
    }
    datum = Tensor::of(datum.tensor().shape(), std::move(elements)).cast(datum.dtype());
  }
  return operands;
}

Datum probe_output(Runner& runner, const Evaluation& evaluation, size_t position, int probe) {
  try {
    return runner.evaluate(*evaluation.node, nudged(evaluation, probe)).outputs[position];
  } catch (const Error&) {
    return {};
  }
}

bool differ_in_precision(const Datum& a, const Datum& b) {
  return a.kind() == Kind::kTensor && b.kind() == Kind::kTensor && a.dtype() != b.dtype() &&
         is_float(a.dtype()) && is_float(b.dtype());
}

}  // namespace

Tolerance local_tolerance(DType dtype) {
  return dtype == DType::kFloat || dtype == DType::kDouble ? Tolerance{2e-4, 2e-5} : default_tolerance(dtype);
}

Datum in_type_of(const Datum& model, const Datum& datum) {
  return differ_in_precision(model, datum) ? Datum(datum.tensor().cast(model.dtype())) : datum;
}

DType coarser_type(const Datum& a, const Datum& b) {
  return differ_in_precision(a, b) && bit_width(b.dtype()) < bit_width(a.dtype()) ? b.dtype() : a.dtype();
}

bool is_finite(const Datum& datum) {
  if (datum.kind() != Kind::kTensor || !is_float(datum.dtype())) return true;
  return std::ranges::all_of(datum.tensor().as<double>(), [](double value) { return std::isfinite(value); });
}

bool rounding_explains(Runner& runner, const Evaluation& evaluation, size_t position, const Datum& other,
                       Tolerance tolerance) {
  const Datum& own = evaluation.outputs[position];
  const bool is_numeric = own.kind() == Kind::kTensor && own.dtype() != DType::kString &&
                          category_of(own.dtype()) != Category::kComplex;
  if (!is_numeric || other.kind() != Kind::kTensor || other.dtype() != own.dtype()) return false;

  const Elements<double> center = own.tensor().as<double>();
  std::vector<double> reach(center.size());
  for (int probe = 0; probe < kProbes; ++probe) {
    const Datum moved = probe_output(runner, evaluation, position, probe);
    if (moved.omitted()) continue;
    if (compare(moved, other, tolerance).agrees()) return true;
    if (!have_one_form(moved, own)) continue;
    const Elements<double> elements = moved.tensor().as<double>();
    for (size_t i = 0; i < reach.size(); ++i)
      reach[i] = std::max(reach[i], std::abs(elements[i] - center[i]));
  }
  if (!have_one_form(own, other)) return false;

  // What is within reach is taken back, and the rest is judged as usual.
  std::vector<double> rest = other.tensor().as<double>().copy();
  for (size_t i = 0; i < rest.size(); ++i) {
    const double error = rest[i] - center[i];
    const bool is_lost_in_double = !is_float(own.dtype()) && std::abs(center[i]) > 0x1p53;
    if (is_lost_in_double) return false;
    if (std::isfinite(error)) rest[i] -= std::clamp(error, -reach[i], reach[i]);
  }
  return compare(own, Tensor::of(own.tensor().shape(), std::move(rest)).cast(own.dtype()), tolerance)
      .agrees();
}

}  // namespace nnferry
