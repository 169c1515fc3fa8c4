#include <algorithm>
#include <utility>

#include "ops/core/operands.h"
#include "rewrite/recognize/matcher.h"
#include "rewrite/recognize/recognize.h"

namespace nnferry {
namespace {

// One attempt to match a normalization. It cannot be reused after a method has failed.
class NormalizationReader {
 public:
  NormalizationReader(const Node& last, const ConstantLookup& constants) : m_(last, constants) {}

  // deviations * factor
  bool read_scaled(Value* value) {
    Value* deviations = read_factor(m_.product(value));
    if (!deviations || !squared_) return false;
    // x - mean may be computed twice. If no mean is subtracted, it is the input itself.
    NormalizationReader centered = *this;
    Value* x = centered.read_deviations(deviations);
    if (x && centered.read_deviations(squared_) == x && centered.finish(x, true)) {
      *this = centered;
      return true;
    }
    return deviations == squared_ && finish(deviations, false);
  }

  // deviations * factor + bias
  bool read_shifted(const Value* value, size_t side) {
    const Node* sum = m_.take(value, "Add");
    if (!sum || !m_.constant(sum->input(side))) return false;
    match_.bias = sum->input(side);
    return read_scaled(sum->input(1 - side));
  }

  // x * factor + (bias - mean * factor), as TensorFlow has it.
  bool read_distributed(const Value* value) {
    const Node* sum = m_.take(value, "Add");
    const Node* scaled = sum ? m_.take(sum->input(0), "Mul") : nullptr;
    const Node* shift = scaled ? m_.take(sum->input(1), "Sub") : nullptr;
    const Node* scaled_mean = shift ? m_.take(shift->input(1), "Mul") : nullptr;
    if (!scaled_mean || !m_.constant(shift->input(0))) return false;
    match_.bias = shift->input(0);
    Value* x = scaled->input(0);
    Value* factor = scaled->input(1);
    const Node* with_scale = m_.take(factor, "Mul");
    if (!with_scale || scaled_mean->input(1) != factor || read_mean(scaled_mean->input(0)) != x) return false;
    Matcher::Product product = m_.product(with_scale->input(0));
    product.above.insert(product.above.end(), {with_scale->input(1), x});
    return read_factor(product) == x && squared_ && read_deviations(squared_) == x && finish(x, true);
  }

  const NormalizationMatch& match() const { return match_; }

 private:
  // Reads the scale and the inverse deviation, and returns the one factor that is left.
  Value* read_factor(const Matcher::Product& product) {
    if (product.factor != 1 || product.below.size() > 1) return nullptr;
    const Node* root = product.below.empty() ? nullptr : m_.take(product.below[0], "Sqrt");
    if (!product.below.empty() && !root) return nullptr;
    Values others;
    for (Value* value : product.above) {
      const Node* power = m_.peek(value, "Pow");
      if (!root && power && m_.exponent(*power) == -0.5) {
        root = m_.take(value, "Pow");
      } else if (!match_.scale && m_.constant(value)) {
        match_.scale = value;
      } else {
        others.push_back(value);
      }
    }
    if (root) read_variance(root->input(0));
    return others.size() == 1 ? others[0] : nullptr;
  }

  void read_variance(const Value* value) {
    const Node* sum = m_.take(value, "Add");
    if (!sum) return;
    const size_t side = m_.constant(sum->input(0)) ? 0 : 1;
    const std::optional<double> epsilon = m_.number(sum->input(side));
    if (!epsilon) return;
    match_.epsilon = *epsilon;
    const Value* square = read_mean(sum->input(1 - side));
    if (const Node* power = m_.take(square, "Pow"); power && m_.exponent(*power) == 2) {
      squared_ = power->input(0);
    } else if (const Node* product = m_.take(square, "Mul");
               product && product->input(0) == product->input(1)) {
      squared_ = product->input(0);
    }
  }

  // These two return the value whose mean is taken, or null.
  Value* read_deviations(const Value* value) {
    const Node* difference = m_.take(value, "Sub");
    return difference && read_mean(difference->input(1)) == difference->input(0) ? difference->input(0)
                                                                                 : nullptr;
  }

  Value* read_mean(const Value* value) {
    const Node* mean = m_.take(value, "ReduceMean");
    if (!mean) return nullptr;
    const Tensor* stated = m_.constant(mean->input(1));
    const Fact unknown;
    const Fact axes_fact = stated ? Fact::of(*stated) : unknown;
    const Fact* const inputs[] = {&unknown, mean->input(1) ? &axes_fact : nullptr};
    const Operands op(*mean, inputs);
    try {
      if (op.run_time("axes") || !op.flag("keepdims")) return nullptr;
      const Ints axes = op.integers("axes");
      const Ints earlier = std::exchange(match_.axes, axes);
      return !axes.empty() && (earlier.empty() || earlier == axes) ? mean->input(0) : nullptr;
    } catch (const Error&) {
      return nullptr;
    }
  }

  bool finish(Value* x, bool centers) {
    for (const Value* value : {match_.scale, match_.bias}) {
      const Tensor* tensor = m_.constant(value);
      if (!tensor) continue;
      const int64_t leading = std::max<int64_t>(tensor->rank() - std::ssize(match_.axes), 0);
      if (element_count(tensor->shape(), 0, leading) != 1) return false;
      m_.note_rank(tensor->rank());
    }
    const std::optional<Match> whole = m_.finish(x);
    if (whole) static_cast<Match&>(match_) = *whole;
    match_.centers = centers;
    return whole.has_value();
  }

  Matcher m_;
  NormalizationMatch match_;
  Value* squared_ = nullptr;  // its mean square is the variance
};

}  // namespace

std::optional<int64_t> NormalizationMatch::first_axis(int64_t rank) const {
  const int64_t first = rank - std::ssize(axes);
  if (first < 0 || rank < least_rank) return std::nullopt;
  for (int64_t axis = first; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) + std::ranges::count(axes, axis - rank) != 1) return std::nullopt;
  }
  return first;
}

std::optional<NormalizationMatch> match_normalization(const Node& last, const ConstantLookup& constants) {
  Value* result = last.output();
  if (!result) return std::nullopt;
  const NormalizationReader fresh(last, constants);
  if (NormalizationReader reading = fresh; reading.read_scaled(result)) return reading.match();
  for (const size_t side : {0, 1}) {
    if (NormalizationReader reading = fresh; reading.read_shifted(result, side)) return reading.match();
  }
  if (NormalizationReader reading = fresh; reading.read_distributed(result)) return reading.match();
  return std::nullopt;
}

}  // namespace nnferry
