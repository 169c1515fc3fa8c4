#include <limits>

#include "base/text.h"
#include "opset/rules.h"
#include "opset/shared/coordinates.h"

namespace nnferry::opset {
namespace {

DType result_type(Rewrite& r) {
  return r.node().is("Cast") ? dtype_from_code(r.integer("to")) : r.input(1).dtype();
}

void type_name_to_code(Rewrite& r) {
  const std::optional<DType> type = dtype_named(lowercase(r.text("to")));
  require(type.has_value(), "{} is not the name of an ONNX element type", quote(r.text("to")));
  r.set({"to", static_cast<int>(*type)});
}

// `saturate` affects only the float8 types, which the older version does not have.
void drop_saturate(Rewrite& r) { r.drop("saturate"); }

// From version 24 on, a cast to a "fnuz" type saturates infinity; before, it gave NaN.
bool infinity_changes(Rewrite& r) {
  if (!r.flag("saturate") || (r.node().is("CastLike") && r.input(1).fact().dtype == DType::kUnknown))
    return false;
  const DType to = result_type(r);
  if (to != DType::kFloat8E4M3FNUZ && to != DType::kFloat8E5M2FNUZ) return false;
  const DType from = r.input(0).dtype();
  if (from == DType::kString) unsupported("the text 'INF' becomes another {} from opset 24 on", name_of(to));
  return from == DType::kFloat8E5M2 || (is_float(from) && bit_width(from) >= 16);
}

void turn_infinity_to_nan(Rewrite& r) {
  if (!infinity_changes(r)) return;
  const Term x = at_least_float(r.input(0));
  r.set_input("input", where(x.apply("IsInf"), x.like(std::numeric_limits<double>::quiet_NaN()), x));
}

void saturate_infinity(Rewrite& r) {
  constexpr double kBeyondFloat8 = 65536;
  r.drop("round_mode");  // it affects only float8e8m0, which the older version does not have
  if (!infinity_changes(r)) return;
  const Term x = at_least_float(r.input(0));
  r.set_input("input", x.apply("Clip", {x.like(-kBeyondFloat8), x.like(kBeyondFloat8)}));
}

constexpr Step kCastSteps[] = {
    {"Cast", 6, type_name_to_code},
    retyped("Cast", 9),
    retyped("Cast", 13),
    {"Cast", 19, nullptr, drop_saturate},
    {"Cast", 24, turn_infinity_to_nan, saturate_infinity},
    {"CastLike", 19, nullptr, drop_saturate},
    {"CastLike", 24, turn_infinity_to_nan, saturate_infinity},
};

}  // namespace

Steps cast_steps() { return kCastSteps; }

}  // namespace nnferry::opset
