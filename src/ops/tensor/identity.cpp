// Identity, and Dropout, which is the identity outside training mode.
#include "ops/core/operator.h"
#include "ops/math/random_source.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

struct Identity {
  static Identity read(const Operands& /*op*/) { return {}; }
  static void infer(Infer& c) { c.set(0, c.input(0)); }
  static void eval(Eval& c) { c.set(0, c.datum(0)); }
};

struct Dropout {
  double ratio;  // zero outside training mode, or if only known at run time
  std::optional<int64_t> seed;
  bool wants_mask;

  static Dropout read(const Operands& op) {
    const bool known = !op.run_time("training_mode") && !op.run_time("ratio");
    const bool training = known && (op.version() < 7 ? !op.flag("is_test") : op.flag("training_mode"));
    return {training ? op.real("ratio", 0.5) : 0,
            op.has("seed") ? std::optional(op.integer("seed")) : std::nullopt, op.wants(1)};
  }

  void infer(Infer& c) const {
    require(ratio >= 0 && ratio < 1, "'ratio' is {}, but must lie in [0, 1)", ratio);
    c.set_shape(0, c.shape(0));
    c.set_shape(1, c.shape(0));
  }

  void eval(Eval& c) const {
    if (ratio > 0) return drop(c);
    c.set(0, c.input(0));
    if (wants_mask) c.set(1, broadcast_to(Tensor::scalar<uint8_t>(1), c.input(0).shape()));
  }

  void drop(Eval& c) const {
    RandomSource source(seed);
    std::vector<double> values = c.input(0).as<double>().copy();
    std::vector<uint8_t> kept(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      kept[i] = source.fraction() >= ratio ? 1 : 0;
      values[i] *= kept[i] / (1 - ratio);
    }
    c.set(0, std::move(values));
    c.set(1, std::move(kept));
  }
};

constexpr Operator kIdentityOperators[] = {
    define<Identity::read>("Identity", kUnaryOp, OpClass::kRearranges, OpClass::kExact),
    define<Dropout::read>("Dropout", {.random = true}, OpClass::kElementwise, OpClass::kExact,
                          OpClass::kIndependentOutputs, same_axis),
};

}  // namespace

Operators identity_operators() { return kIdentityOperators; }

}  // namespace nnferry
