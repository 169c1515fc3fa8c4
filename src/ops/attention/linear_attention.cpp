// Attention through a state of fixed size.
#include <algorithm>
#include <cmath>

#include "ops/attention/attention_core.h"
#include "ops/core/contrib_ops.h"
#include "ops/core/unidirectional_broadcast.h"
#include "ops/math/multiply_matrices.h"
#include "ops/traits/axes.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

using Vector = std::span<const double>;

// The vectors of a tensor [batch, heads, length, size].
class HeadVectors {
 public:
  explicit HeadVectors(const Tensor& x) : shape_(x.shape()), elements_(x.as<double>()) {}

  // The vector for one of `heads` heads, which share those of the tensor among neighbours.
  Vector at(int64_t batch, int64_t head, int64_t heads, int64_t token) const {
    const int64_t own_head = head / (heads / shape_[1]);
    return elements_.subspan(((batch * shape_[1] + own_head) * shape_[2] + token) * shape_[3], shape_[3]);
  }

 private:
  Ints shape_;
  Elements<double> elements_;
};

// One head's state: a matrix [key size, value size] that maps keys to values.
struct Memory {
  std::span<double> cells;
  size_t value_size;

  // One rate for all rows, or one for each.
  void fade(Vector log_rates) const {
    const size_t run = cells.size() / log_rates.size();
    for (size_t i = 0; i < cells.size(); ++i) cells[i] *= std::exp(log_rates[i / run]);
  }

  std::vector<double> recall(Vector key) const {
    std::vector<double> value(value_size);
    multiply_matrices(key.data(), cells.data(), value.data(), 1, std::ssize(key), std::ssize(value));
    return value;
  }

  void store(Vector key, Vector value) const {
    for (size_t i = 0; i < cells.size(); ++i) cells[i] += key[i / value_size] * value[i % value_size];
  }

  // Moves what `key` recalls towards `value`.
  void correct(Vector key, Vector value, double rate) const {
    std::vector<double> change = recall(key);
    for (size_t i = 0; i < value_size; ++i) change[i] = rate * (value[i] - change[i]);
    store(key, change);
  }
};

struct LinearAttention {
  enum Input : size_t { kQuery, kKey, kValue, kPastState, kDecay, kRate };
  enum class Rule { kGatedDelta, kLinear, kGated, kDelta };

  int64_t query_heads;
  int64_t key_heads;
  int64_t value_heads;  // each has a state
  std::optional<double> scale;
  bool fades;
  bool corrects;
  bool shows_each_state;

  static LinearAttention read(const Operands& op) {
    const int64_t queries = op.integer("q_num_heads");
    const int64_t keys = op.integer("kv_num_heads");
    const int64_t values = op.integer("v_num_heads", 0);
    require(queries > 0 && keys > 0 && queries % keys == 0, "{} query heads cannot share {} key heads",
            queries, keys);
    require(values == 0 || (values > 0 && values % keys == 0 && queries == keys),
            "'v_num_heads' is {}; it must be a multiple of the key heads, with as many query as key heads",
            values);
    return with_heads(op, queries, keys, values != 0 ? values : keys);
  }

  // There, 'kv_num_heads' counts the heads of values and states. The keys and the queries may have fewer.
  static LinearAttention read_microsoft(const Operands& op) {
    refuse_flags(op, {"state_window"});
    const int64_t queries = op.integer("q_num_heads");
    const int64_t values = op.integer("kv_num_heads");
    require(queries > 0 && values > 0 && (queries % values == 0 || values % queries == 0),
            "{} query heads do not fit {} value heads", queries, values);
    const std::optional<int64_t> key_size = split_heads(op.shape(kQuery, 3), queries)[3].constant();
    const std::optional<int64_t> key_width = op.shape(kKey, 3)[2].constant();
    if (!key_size || !key_width) throw NotKnown{};
    const int64_t keys = *key_size > 0 ? *key_width / *key_size : 0;
    require(keys > 0 && values % keys == 0, "{} value heads cannot share {} key heads", values, keys);
    return with_heads(op, queries, keys, values);
  }

  static LinearAttention with_heads(const Operands& op, int64_t queries, int64_t keys, int64_t values) {
    const auto rule = op.choice<Rule>("update_rule", {"gated_delta", "linear", "gated", "delta"});
    const double scale = op.real("scale");
    return {queries,
            keys,
            values,
            scale != 0 ? std::optional(scale) : std::nullopt,
            rule == Rule::kGated || rule == Rule::kGatedDelta,
            rule == Rule::kDelta || rule == Rule::kGatedDelta,
            op.wants(2)};
  }

  int64_t output_heads() const { return std::max(query_heads, value_heads); }

  void infer(Infer& c) const {
    require(c.has_input(kDecay) == fades, "'decay' must be given with a gated 'update_rule', and only then");
    require(c.has_input(kRate) == corrects, "'beta' must be given with a delta 'update_rule', and only then");
    for (const size_t output : {1, 2})
      c.set_dtype(output, c.dtype(c.has_input(kPastState) ? kPastState : kQuery));

    Shape tokens = part_of(c.shape(kQuery, 3), 0, 2);
    for (const Input input : {kKey, kValue, kDecay, kRate}) {
      if (c.has_input(input))
        tokens = unify(tokens, part_of(c.shape(input, 3), 0, 2), "batch size and length");
    }
    const Dim key_size =
        unify(split_heads(c.shape(kQuery), query_heads)[3], split_heads(c.shape(kKey), key_heads)[3],
              "the head sizes of queries and keys");
    const Dim value_size = split_heads(c.shape(kValue), value_heads)[3];
    require(key_size != 0 && value_size != 0, "the heads are empty");
    const Shape state = {tokens[0], value_heads, key_size, value_size};
    c.set_shape(0, concatenate(tokens, {value_size * output_heads()}));
    c.set_shape(1, state);
    c.set_shape(2, concatenate(tokens, part_of(state, 1, 4)));

    if (c.has_input(kPastState))
      unify(c.shape(kPastState), state, "the shapes of the new and the past state");
    if (corrects) require_broadcasts_to({c.shape(kRate)[2]}, {value_heads}, "beta");
    if (fades && equal(c.shape(kDecay)[2], value_heads) == Truth::kNo)
      unify(c.shape(kDecay)[2], key_size * value_heads, "the width of 'decay' and the number of state rows");
  }

  void eval(Eval& c) const {
    const Ints state_shape = c.output_shape(1);
    const Tensor past =
        c.has_input(kPastState) ? c.input(kPastState) : Tensor::zeros(DType::kDouble, state_shape);
    std::vector<double> state = past.as<double>().copy();
    const Tensor split_queries = split_heads(c.input(kQuery), query_heads);
    const double factor = attention_scale(split_queries, scale);
    const HeadVectors queries(split_queries);
    const HeadVectors keys(split_heads(c.input(kKey), key_heads));
    const HeadVectors values(split_heads(c.input(kValue), value_heads));
    const HeadVectors decays(fades ? split_heads(c.input(kDecay), value_heads) : Tensor());
    const HeadVectors rates(corrects ? split_heads(c.input(kRate), c.input(kRate).dim(2)) : Tensor());
    const int64_t cells = element_count(state_shape, 2, 4);
    const int64_t readers = output_heads() / value_heads;

    std::vector<double> output;
    std::vector<double> each_state;
    const Ints steps = {state_shape[0], split_queries.dim(2), value_heads};
    Ints step(3);
    for (bool more = element_count(steps) > 0; more; more = next_index(step, steps)) {
      const int64_t head = step[2];
      const auto own = [&](const HeadVectors& x) { return x.at(step[0], head, value_heads, step[1]); };
      const Memory memory = {std::span(state).subspan((step[0] * value_heads + head) * cells, cells),
                             own(values).size()};
      if (fades) memory.fade(own(decays));
      if (corrects) {
        memory.correct(own(keys), own(values), own(rates)[0]);
      } else {
        memory.store(own(keys), own(values));
      }
      if (shows_each_state) each_state.insert(each_state.end(), memory.cells.begin(), memory.cells.end());
      for (int64_t reader = head * readers; reader < (head + 1) * readers; ++reader) {
        for (const double value : memory.recall(queries.at(step[0], reader, output_heads(), step[1])))
          output.push_back(factor * value);
      }
    }
    c.set(0, std::move(output));
    c.set(1, std::move(state));
    if (shows_each_state) c.set(2, std::move(each_state));
  }
};

// Each token writes the state, and each query head reads it. The delta rules read it once more, by the key.
Dim linear_attention_cost(const Operands& op) {
  const Dim key_size = floor_div(size_at(op.shape(0), -1), op.integer("q_num_heads"));
  const int64_t passes = op.text("update_rule").ends_with("delta") ? 2 : 1;
  return key_size * (passes * product(op.shape(2)) + product(result_shape(op)));
}

constexpr Operator kLinearAttentionOperators[] = {
    define<LinearAttention::read>("LinearAttention", batch_first<0, 1, 2, 3, 4, 5>, linear_attention_cost),
    define<LinearAttention::read_microsoft>("LinearAttention", kMicrosoft, batch_first<0, 1, 2, 3, 4, 5>,
                                            linear_attention_cost),
};

}  // namespace

Operators linear_attention_operators() { return kLinearAttentionOperators; }

}  // namespace nnferry
