#include <charconv>
#include <cmath>

#include "base/text.h"
#include "ops/core/operator.h"
#include "ops/core/symbolic_elements.h"

namespace nnferry {
namespace {

// The specification leaves the number of digits open; eight is what ONNX Runtime writes.
template <class T>
std::string text_of(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return "NaN";
    if (std::isinf(value)) return value < 0 ? "-INF" : "INF";
    return fmt::format("{:.8g}", value);
  } else {
    return std::to_string(value);
  }
}

// For an integer T, an integer literal is parsed exactly, and any other number is truncated.
template <class T>
T number_from(std::string_view text) {
  if constexpr (std::is_integral_v<T>) {
    T integer = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), integer);
    if (error == std::errc() && end == text.data() + text.size()) return integer;
  }
  const std::optional<double> real = parse_real(text);
  if (!real) fail("{} is not a number", quote(text));
  return Tensor::scalar(*real).item<T>();
}

Tensor to_strings(const Tensor& numbers) {
  std::vector<std::string> texts;
  with_wide_type(numbers.dtype(), [&]<class T>(T) {
    for (const T value : numbers.as<T>()) texts.push_back(text_of(value));
  });
  return Tensor::from_strings(numbers.shape(), std::move(texts));
}

// The result has the wide type of `target`.
Tensor to_numbers(const Tensor& texts, DType target) {
  return with_wide_type(target, [&]<class T>(T) {
    std::vector<T> values;
    for (const std::string& text : texts.strings()) values.push_back(number_from<T>(trim(text)));
    return Tensor::of(texts.shape(), std::move(values));
  });
}

DType target_of(const Operands& op) {
  if (op.version() >= 6) return dtype_from_code(op.integer("to"));
  const std::optional<DType> named = dtype_named(lowercase(op.text("to")));
  if (!named) fail("{} is not the name of an ONNX element type", quote(op.text("to")));
  return *named;
}

DType allowed_target_of(const Operands& op) {
  const DType target = target_of(op);
  const TypeSet& allowed = op.node().schema->output(0)->types;
  if (!allowed.allows("tensor", target))
    fail("'to' is {}, but must be one of: {}", name_of(target), allowed.text());
  return target;
}

enum class RoundMode { kUp, kDown, kNearest };

// Values outside the range of float8e8m0 are returned unchanged, because the cast then handles them according
// to `saturate`.
double round_to_power_of_two(double value, RoundMode mode) {
  const double magnitude = std::abs(value);
  if (std::isnan(value) || magnitude < 0x1p-127 || magnitude > 0x1p127) return value;
  const double below = std::ldexp(1.0, std::ilogb(magnitude));
  const bool up =
      mode == RoundMode::kUp ? magnitude > below : mode == RoundMode::kNearest && magnitude >= 1.5 * below;
  return up ? 2 * below : below;
}

template <class Change>
Tensor map_reals(const Tensor& input, Change change) {
  std::vector<double> values = input.as<double>().copy();
  for (double& value : values) value = change(value);
  return Tensor::of(input.shape(), std::move(values));
}

struct Cast {
  DType target;
  bool saturate;
  bool infinity_is_nan;  // before version 24, a cast to a "fnuz" type turns infinity into NaN
  RoundMode round_mode;

  static Cast read(const Operands& op) { return to(allowed_target_of(op), op); }
  static Cast read_like(const Operands& op) { return to(op.dtype(1), op); }

  static Cast to(DType target, const Operands& op) {
    const bool is_float8 = is_float(target) && bit_width(target) == 8;
    const bool is_fnuz = target == DType::kFloat8E4M3FNUZ || target == DType::kFloat8E5M2FNUZ;
    return {target, is_float8 && op.flag("saturate"), is_fnuz && op.version() < 24,
            op.choice<RoundMode>("round_mode", {"up", "down", "nearest"})};
  }

  void infer(Infer& c) const {
    c.set_dtype(0, target);
    c.set_shape(0, c.shape(0));
    if (target == DType::kUnknown) throw NotKnown{};
    track_elementwise(c, 1, [](std::span<const Dim> values) { return values[0]; });
    // CastLike uses only the type of its second input, so the result can be constant even if that input is
    // not.
    const std::optional<Tensor>& input = c.input(0).constant;
    if (c.has_input(1) && !c.input(1).constant && input && input->size() <= kMaxTrackedElements) {
      c.set(0, Fact::of(convert(*input)));
    }
  }

  void eval(Eval& c) const { c.set(0, convert(c.input(0))); }

  Tensor convert(Tensor input) const {
    if (input.dtype() == target) return input;
    if (target == DType::kString) return to_strings(input);
    if (input.dtype() == DType::kString) input = to_numbers(input, target);
    if (infinity_is_nan) input = map_reals(input, [](double x) { return std::isinf(x) ? std::nan("") : x; });
    if (target == DType::kFloat8E8M0) {
      input = map_reals(input, [&](double x) { return round_to_power_of_two(x, round_mode); });
    }
    return input.cast(target, saturate);
  }
};

struct BitCast {
  DType target;

  static BitCast read(const Operands& op) { return {allowed_target_of(op)}; }

  void infer(Infer& c) const {
    const DType source = c.dtype(0);
    require(source == DType::kUnknown || bit_width(source) == bit_width(target),
            "{} has {} bits and {} has {}, but they must have one width", name_of(source), bit_width(source),
            name_of(target), bit_width(target));
    c.set_dtype(0, target);
    c.set_shape(0, c.shape(0));
  }

  void eval(Eval& c) const {
    const std::string_view bytes = c.input(0).bytes();
    c.set(0, Tensor::from_bytes(target, c.output_shape(0),
                                Bytes::adopt(std::vector<char>(bytes.begin(), bytes.end()))));
  }
};

constexpr Operator kCastOperators[] = {
    define<Cast::read>("Cast", kUnaryOp, OpClass::kCast),
    define<Cast::read_like>("CastLike", kUnaryOp, OpClass::kCast),
    define<BitCast::read>("BitCast", kUnaryOp),
};

}  // namespace

Operators cast_operators() { return kCastOperators; }

}  // namespace nnferry
