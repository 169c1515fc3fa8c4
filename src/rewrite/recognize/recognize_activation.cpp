// GELU and HardSwish are x times a gate. Exporters order and group the factors in many ways, so these are
// multiplied out and their coefficients compared.

#include <array>
#include <cmath>
#include <numbers>

#include "rewrite/merging_constants.h"
#include "rewrite/recognize/matcher.h"
#include "rewrite/recognize/recognize.h"

namespace nnferry {
namespace {

using Cubic = std::array<double, 4>;  // from the constant term up

std::optional<Cubic> times(const Cubic& a, const Cubic& b) {
  Cubic product{};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

// Nothing where two terms have the same power: they might cancel, but not for an infinity.
std::optional<Cubic> plus(Cubic a, const Cubic& b) {
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] != 0 && b[i] != 0) return std::nullopt;
    a[i] += b[i];
  }
  return a;
}

std::optional<Cubic> cubic_in(const Value* x, const Value* value, Matcher& m) {
  if (value == x) return Cubic{0, 1};
  if (const std::optional<double> number = m.number(value); number && *number != 0 && is_moderate(*number))
    return Cubic{*number};
  for (const std::string_view op : {"Add", "Mul", "Div", "Pow"}) {
    const Node* node = m.take(value, op);
    if (!node) continue;
    const std::optional<Cubic> a = cubic_in(x, node->input(0), m);
    if (!a) break;
    if (op == "Pow") {
      const std::optional<double> exponent = m.exponent(*node);
      const std::optional<Cubic> square = times(*a, *a);
      if (exponent == 2) return square;
      return exponent == 3 && square ? times(*square, *a) : std::nullopt;
    }
    if (op == "Div") {
      const std::optional<double> divisor = m.number(node->input(1));
      return divisor && is_moderate(*divisor) ? times(*a, {1 / *divisor}) : std::nullopt;
    }
    const std::optional<Cubic> b = cubic_in(x, node->input(1), m);
    if (b) return op == "Add" ? plus(*a, *b) : times(*a, *b);
  }
  return std::nullopt;
}

// x * (offset + factor * curve), or x divided by that.
struct Gated {
  Matcher matcher;
  Value* x;
  const Value* curve;
  double offset;
  double factor;
  bool divides;

  bool weighs(double wanted_offset, double wanted_factor) const {
    return matcher.near(offset, wanted_offset) && matcher.near(factor, wanted_factor);
  }

  bool argument_is(const Node& node, const Cubic& wanted) {
    const std::optional<Cubic> found = cubic_in(x, node.input(0), matcher);
    for (size_t i = 0; found && i < wanted.size(); ++i) {
      if (!matcher.near((*found)[i], wanted[i])) return false;
    }
    return found.has_value();
  }

  bool curve_is(std::string_view op, const Cubic& argument) {
    const Node* node = matcher.take(curve, op);
    return node && argument_is(*node, argument);
  }
};

Gated read_gate(Matcher m, Value* x, Value* gate, double factor, bool divides) {
  const Node* sum = m.peek(gate, "Add");
  for (size_t side = 0; sum && side < 2; ++side) {
    const std::optional<double> offset = m.number(sum->input(side));
    if (!offset) continue;
    m.take(gate, "Add");
    const Matcher::Product term = m.product(sum->input(1 - side));
    const Value* curve = term.above.size() == 1 && term.below.empty() ? term.above[0] : nullptr;
    return {m, x, curve, factor * *offset, factor * term.factor, divides};
  }
  return {m, x, gate, 0, factor, divides};
}

std::vector<Gated> readings_of(const Node& last, const ConstantLookup& constants) {
  if (!last.output() || (!last.is("Mul") && !last.is("Div"))) return {};
  Matcher m(last, constants);
  const auto [factor, above, below] = m.product(last.output());
  if (above.size() == 1 && below.size() == 1) return {read_gate(m, above[0], below[0], 1 / factor, true)};
  if (above.size() != 2 || !below.empty()) return {};
  return {read_gate(m, above[0], above[1], factor, false), read_gate(m, above[1], above[0], factor, false)};
}

// A multiple of the argument of tanh.
Cubic tanh_argument(double multiple) {
  const double slope = multiple * std::sqrt(2 / std::numbers::pi);
  return {0, slope, 0, slope * 0.044715};
}

bool is_gelu(Gated& g) {
  if (g.divides) return g.weighs(1, 1) && g.curve_is("Exp", tanh_argument(-2));
  if (g.weighs(0, 1)) return g.curve_is("Sigmoid", tanh_argument(2));
  return g.weighs(0.5, 0.5) &&
         (g.curve_is("Erf", {0, 1 / std::numbers::sqrt2}) || g.curve_is("Tanh", tanh_argument(1)));
}

double real_attribute(const Node& node, std::string_view name, double fallback) {
  const Attribute* attribute = node.attribute(name);
  if (!attribute) return fallback;
  return attribute->floats.size() == 1 ? attribute->floats[0] : NAN;
}

bool is_hard_swish(Gated& g) {
  if (g.divides) return false;
  if (const Node* ramp = g.matcher.take(g.curve, "HardSigmoid")) {
    const bool has_slope = static_cast<float>(real_attribute(*ramp, "alpha", 0.2)) == 1.0F / 6;
    return g.weighs(0, 1) && ramp->input(0) == g.x && has_slope && real_attribute(*ramp, "beta", 0.5) == 0.5;
  }
  const Node* clip = g.matcher.take(g.curve, "Clip");
  if (!clip) return false;
  const double low = g.matcher.number(clip->input(1)).value_or(real_attribute(*clip, "min", NAN));
  const double high = g.matcher.number(clip->input(2)).value_or(real_attribute(*clip, "max", NAN));
  return low == 0 && high > 0 && g.argument_is(*clip, {high / 2, high / 6}) && g.weighs(0, 1 / high);
}

}  // namespace

std::optional<GeluMatch> match_gelu(const Node& last, const ConstantLookup& constants) {
  for (Gated& gated : readings_of(last, constants)) {
    if (!is_gelu(gated)) continue;
    if (const std::optional<Match> match = gated.matcher.finish(gated.x)) {
      return GeluMatch{*match, !gated.curve->producer()->is("Erf")};
    }
  }
  return std::nullopt;
}

std::optional<Match> match_hard_swish(const Node& last, const ConstantLookup& constants) {
  for (Gated& gated : readings_of(last, constants)) {
    if (is_hard_swish(gated)) return gated.matcher.finish(gated.x);
  }
  return std::nullopt;
}

}  // namespace nnferry
