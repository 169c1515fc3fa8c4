// T5's bias of the attention scores, which depends on the distance from query to key.
#include <algorithm>
#include <cmath>

#include "base/budget.h"
#include "ops/core/contrib_ops.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

// The table has the shape [buckets, heads], but its elements are in the order of [heads, buckets].
struct RelativePositionBias {
  int64_t max_distance;
  bool is_bidirectional;

  static RelativePositionBias read(const Operands& op) {
    return {op.integer("max_distance"), op.flag("is_bidirectional")};
  }

  int64_t buckets_per_side(int64_t buckets) const { return is_bidirectional ? buckets / 2 : buckets; }

  void infer(Infer& c) const {
    const Shape table = c.shape_or_unknown(0, 2);
    if (const std::optional<int64_t> buckets = table[0].constant()) {
      const int64_t exact = buckets_per_side(*buckets) / 2;
      require(exact > 0 && max_distance > exact, "{} buckets do not fit a 'max_distance' of {}", *buckets,
              max_distance);
    }
    c.set_shape(0, {1, table[1], c.dim("query_length"), c.dim("key_length")});
  }

  // Half of a side's buckets hold one distance each, and the others grow geometrically. Float32 decides the
  // boundaries, as in T5's own code.
  int64_t bucket_of(int64_t ahead, int64_t buckets) const {
    const int64_t count = buckets_per_side(buckets);
    const int64_t first = is_bidirectional && ahead > 0 ? count : 0;
    const int64_t distance = is_bidirectional ? std::abs(ahead) : std::max<int64_t>(-ahead, 0);
    const int64_t exact = count / 2;
    if (distance < exact) return first + distance;
    if (distance >= max_distance) return first + count - 1;
    const auto growth = [&](int64_t to) {
      return std::log(static_cast<float>(to) / static_cast<float>(exact));
    };
    const float steps = growth(distance) / growth(max_distance) * static_cast<float>(count - exact);
    return first + std::min(exact + static_cast<int64_t>(steps), count - 1);
  }

  void eval(Eval& c) const {
    const Tensor& table = c.input(0);
    const Ints shape = c.output_shape(0);
    Ints buckets(affordable<int64_t>(element_count(shape, 2, 4)));
    for (int64_t i = 0; i < std::ssize(buckets); ++i)
      buckets[i] = bucket_of(i % shape[3] - i / shape[3], table.dim(0));
    c.set(0, take_along(table.reshaped({table.dim(1), table.dim(0)}), 1, buckets).reshaped(shape));
  }
};

constexpr Operator kRelativePositionBiasOperators[] = {
    define<RelativePositionBias::read>("RelativePositionBias", kMicrosoft),
};

}  // namespace

Operators relative_position_bias_operators() { return kRelativePositionBiasOperators; }

}  // namespace nnferry
