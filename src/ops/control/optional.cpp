// Optional values. From version 18 on, a plain value counts as an optional that holds it.
#include "ops/control/merge_facts.h"
#include "ops/core/operator.h"

namespace nnferry {
namespace {

struct Optional {
  static Optional read(const Operands& /*op*/) { return {}; }

  static void infer(Infer& c) {
    if (c.has_input(0)) return c.set(0, optional_of(c.input(0), true));
    const Attribute* type = c.node().attribute("type");
    require(type != nullptr, "it has neither an input nor the attribute 'type'");
    c.set(0, optional_of(type->types.empty() ? Fact{} : Fact::declared(type->types.front()), false));
  }

  static void eval(Eval& c) {
    c.set(0, c.has_input(0) ? Datum::optional(c.datum(0)) : Datum::empty_optional());
  }
};

struct OptionalGetElement {
  static OptionalGetElement read(const Operands& /*op*/) { return {}; }

  static void infer(Infer& c) {
    const Fact& input = c.input(0);
    if (input.kind != Kind::kOptional) return c.set(0, input);
    require(input.length != Dim(0), "the optional is empty");
    if (input.item) c.set(0, *input.item);
  }

  static void eval(Eval& c) {
    c.set(0, c.datum(0).kind() == Kind::kOptional ? c.datum(0).item(0) : c.datum(0));
  }
};

struct OptionalHasElement {
  std::optional<int64_t> count;  // absent if only known at run time

  static OptionalHasElement read(const Operands& op) {
    if (!op.has_input(0)) return {0};
    const Fact& input = op.input(0);
    if (input.kind == Kind::kOptional || input.kind == Kind::kUnknown) return {length_of(input).constant()};
    return {1};
  }

  void infer(Infer& c) const {
    c.set_shape(0, {});
    if (count) c.set_elements(0, {*count});
  }

  void eval(Eval& c) const { c.set(0, Tensor::scalar(count.value())); }
};

constexpr Operator kOptionalOperators[] = {
    define<Optional::read>("Optional"),
    define<OptionalGetElement::read>("OptionalGetElement"),
    define<OptionalHasElement::read>("OptionalHasElement"),
};

}  // namespace

Operators optional_operators() { return kOptionalOperators; }

}  // namespace nnferry
