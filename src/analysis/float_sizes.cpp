#include "analysis/float_sizes.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ops/core/operands.h"
#include "ops/core/symbolic_elements.h"
#include "symbolic/same_name_symbols.h"

namespace nnferry {
namespace {

// A dynamic size that passes through floats is assumed not to exceed this.
constexpr int64_t kLargestSize = 1 << 20;
constexpr int64_t kLargestDenominator = 1 << 20;
constexpr int kMaxVisits = 64;

// Stands for the float nearest to it. Its numerator fits the significand, so that float is the fraction
// itself if the denominator is a power of two, and otherwise lies between the same two integers.
struct Fraction {
  Dim numerator;
  int64_t denominator = 1;

  Dim floor() const { return floor_div(numerator, denominator); }
  Dim ceil() const { return ceil_div(numerator, denominator); }
  Dim truncated() const {
    return floor_div(max(numerator, 0), denominator) - floor_div(max(-numerator, 0), denominator);
  }
};

using Fractions = std::vector<Fraction>;

void need(bool condition) {
  if (!condition) throw NotKnown{};
}

const Fraction& unrounded(const Fraction& x) {
  need(std::has_single_bit(static_cast<uint64_t>(x.denominator)));
  return x;
}

bool fits(const Fraction& x, DType type) {
  if ((type != DType::kFloat && type != DType::kDouble) || x.denominator > kLargestDenominator) return false;
  const int64_t limit = int64_t{1} << (type == DType::kFloat ? 24 : 53);
  const Dim bounded = replace_symbols(x.numerator, [](const Dim& size) { return min(size, kLargestSize); });
  return less_equal(-limit, bounded) == Truth::kYes && less_equal(bounded, limit) == Truth::kYes;
}

Fraction fraction_of(double value) {
  need(std::abs(value) < 0x1p32);
  Fraction result;
  for (; std::trunc(value) != value; value *= 2) {
    result.denominator *= 2;
    need(result.denominator <= kLargestDenominator);
  }
  result.numerator = static_cast<int64_t>(value);
  return result;
}

Fraction combine(const Node& node, const Fraction& a, const Fraction& b) {
  if (node.is("Mul")) return {a.numerator * b.numerator, a.denominator * b.denominator};
  if (node.is("Div")) {
    const int64_t divisor = b.numerator.constant().value_or(0);
    need(divisor > 0 && divisor <= kLargestDenominator);
    return {a.numerator * b.denominator, a.denominator * divisor};
  }
  const int64_t common = std::max(a.denominator, b.denominator);
  const int64_t sign = node.is("Sub") ? -1 : 1;
  return {a.numerator * (common / a.denominator) + b.numerator * (sign * common / b.denominator), common};
}

// Walks back from a float scalar or vector to the integers and constants that it comes from.
class Tracer {
 public:
  Fractions elements_of(const Value* value) {
    need(value != nullptr && ++visits_ <= kMaxVisits);
    const Fact& fact = value->fact;
    const std::optional<Ints> sizes = fact.sizes();
    need(sizes && (sizes->empty() || (sizes->size() == 1 && sizes->front() <= kMaxRank)));
    Fractions elements;
    if (const std::optional<std::vector<Dim>> integers = fact.elements()) {
      for (const Dim& integer : *integers) elements.push_back({integer});
      return elements;
    }
    need(is_float(fact.dtype) && (fact.constant || value->producer() != nullptr));
    if (fact.constant) {
      for (const double real : fact.constant->as<double>()) elements.push_back(fraction_of(real));
    } else {
      elements = results_of(*value->producer());
    }
    need(std::ssize(elements) == element_count(*sizes));
    need(std::ranges::all_of(elements, [&](const Fraction& x) { return fits(x, fact.dtype); }));
    return elements;
  }

 private:
  Fractions results_of(const Node& node) {
    if (node.is("Add") || node.is("Sub") || node.is("Mul") || node.is("Div")) return pairwise(node);
    Fractions elements = elements_of(node.input(0));
    if (node.is("Floor") || node.is("Ceil")) {
      for (Fraction& x : elements) x = {node.is("Floor") ? x.floor() : x.ceil()};
    } else if (node.is("Concat")) {
      for (const Value* input : node.inputs().subspan(1)) {
        for (const Fraction& x : elements_of(input)) elements.push_back(x);
      }
    } else {
      need(node.is("Cast") || node.is("CastLike") || node.is("Identity") || node.is("Reshape") ||
           node.is("Squeeze") || node.is("Unsqueeze"));
    }
    return elements;
  }

  Fractions pairwise(const Node& node) {
    const Fractions a = elements_of(node.input(0));
    const Fractions b = elements_of(node.input(1));
    need(!a.empty() && !b.empty());
    Fractions results;
    for (size_t i = 0; i < std::max(a.size(), b.size()); ++i)
      results.push_back(combine(node, unrounded(a[i % a.size()]), unrounded(b[i % b.size()])));
    return results;
  }

  int visits_ = 0;
};

}  // namespace

void track_sizes_through_floats(const Node& cast) {
  if (cast.output() == nullptr || cast.input(0) == nullptr || !is_float(cast.input(0)->fact.dtype)) return;
  Fact& fact = cast.output()->fact;
  if (fact.constant || !fact.sizes() || (fact.dtype != DType::kInt64 && fact.dtype != DType::kInt32)) return;
  try {
    std::vector<Dim> integers;
    for (const Fraction& x : Tracer().elements_of(cast.input(0)))
      integers.push_back(stored_as(fact.dtype, x.truncated()));
    fact = Fact::tracked(fact.dtype, *fact.sizes(), std::move(integers));
  } catch (const NotKnown&) {
    // The elements stay unknown.
  }
}

}  // namespace nnferry
