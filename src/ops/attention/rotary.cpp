// RotaryEmbedding: the standard's and ONNX Runtime's.
#include "ops/attention/rotary.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "ops/attention/attention_core.h"
#include "ops/core/contrib_ops.h"
#include "ops/core/unidirectional_broadcast.h"
#include "ops/nn/bias.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

void require_cached_position(int64_t row, const Tensor& table) {
  require(row >= 0 && row < table.dim(0), "position {} is outside the {} rows of the caches", row,
          table.dim(0));
}

// Turns pairs of elements at the front of each head by an angle that depends on the token's position.
struct RotaryEmbedding {
  size_t cosines;  // the positions of the inputs
  size_t sines;
  size_t positions;
  bool interleaved;  // a pair is two neighbours, not one element of each half
  int64_t stated_heads;
  int64_t stated_width;  // of the part that turns; 0 for the whole head
  bool is_microsoft;     // the number of heads may be left out, and one position stands for the first token's

  static RotaryEmbedding read(const Operands& op) {
    return {.cosines = 1,
            .sines = 2,
            .positions = 3,
            .interleaved = op.flag("interleaved"),
            .stated_heads = op.integer("num_heads", 0),
            .stated_width = op.integer("rotary_embedding_dim"),
            .is_microsoft = false};
  }

  static RotaryEmbedding read_microsoft(const Operands& op) {
    refuse_flags(op, {"is_packed_batching"});
    if (op.real("scale", 1) != 1) refuse_operands(op, {"scale"});
    return read_with_microsoft_inputs(op);
  }

  static RotaryEmbedding read_with_microsoft_inputs(const Operands& op) {
    return {.cosines = 2,
            .sines = 3,
            .positions = 1,
            .interleaved = op.flag("interleaved"),
            .stated_heads = op.integer("num_heads", 0),
            .stated_width = op.integer("rotary_embedding_dim", 0),
            .is_microsoft = true};
  }

  Dim heads_in(const Dim& hidden, const Dim& pairs) const {
    if (stated_heads != 0) return stated_heads;
    require(is_microsoft && stated_width == 0, "'num_heads' is missing; an input of rank 3 needs it");
    return floor_div(hidden, pairs * 2);
  }

  bool gives_only_first(int64_t positions_rank) const { return is_microsoft && positions_rank < 2; }

  // Returns [batch, length], unless the number of heads is not known.
  std::optional<Shape> infer_without_positions(Infer& c) const {
    Shape x = c.shape(0);
    c.set_shape(0, x);
    const int64_t table_rank = c.has_input(positions) ? 2 : 3;
    const Shape table =
        unify(c.shape(cosines, table_rank), c.shape(sines, table_rank), "the shapes of the caches");
    if (x.size() == 3) {
      const std::optional<int64_t> heads = heads_in(x[2], table.back()).constant();
      if (!heads) return std::nullopt;
      x = split_heads(x, *heads);
    }
    require(x.size() == 4, "the input has shape {}; it must have rank 3 or 4", to_string(x));
    const Dim width = stated_width != 0 ? stated_width : x[3];
    require(less(x[3], width) != Truth::kYes, "'rotary_embedding_dim' is {}, but a head has only {} elements",
            stated_width, x[3].text());
    // ONNX Runtime also takes caches made for the whole head, and reads them as if their rows were shorter.
    if (is_microsoft && stated_width != 0 && less(width, table.back() * 2) == Truth::kYes)
      unsupported("the caches have {} columns; nnferry takes half of 'rotary_embedding_dim'",
                  table.back().text());
    unify(width, table.back() * 2, "the rotated width and twice that of the caches");
    if (!c.has_input(positions)) require_broadcasts_to(part_of(table, 0, 2), {x[0], x[2]}, "cos_cache");
    return Shape{x[0], x[2]};
  }

  void infer(Infer& c) const {
    const std::optional<Shape> tokens = infer_without_positions(c);
    if (!tokens || !c.has_input(positions)) return;
    if (gives_only_first(c.rank(positions))) {
      unify(product(c.shape(positions)), 1, "the number of first positions and 1");
    } else {
      require_broadcasts_to(c.shape(positions, 2), *tokens, "position_ids");
    }
  }

  // The rows of a cache for each token, as [batch, length, pairs].
  Tensor per_token(const Eval& c, const Tensor& table, int64_t batch, int64_t length) const {
    const Ints shape = {batch, length, table.dim(-1)};
    if (!c.has_input(positions)) return broadcast_to(table, shape);
    Ints rows = broadcast_to(c.input(positions), {batch, length}).ints();
    for (int64_t token = 0; token < std::ssize(rows); ++token) {
      int64_t& row = rows[token];
      if (gives_only_first(c.input(positions).rank())) row = checked_add(row, token % length);
      require_cached_position(row, table);
    }
    return take_along(table, 0, rows).reshaped(shape);
  }

  void eval(Eval& c) const { rotate(c, std::bind_front(&RotaryEmbedding::per_token, this, std::cref(c))); }

  void rotate(
      Eval& c,
      const std::function<Tensor(const Tensor& table, int64_t batch, int64_t length)>& look_up) const {
    Tensor x = c.input(0);
    if (x.size() == 0) return c.set(0, x);
    const int64_t pairs = c.input(cosines).dim(-1);
    const bool packed = x.rank() == 3;
    if (packed) x = split_heads(x, heads_in(x.dim(2), pairs).constant().value());
    const auto angles = [&](size_t table) { return look_up(c.input(table), x.dim(0), x.dim(2)); };
    const Tensor turned = rotate_pairs(x, angles(cosines), angles(sines), interleaved);
    c.set(0, packed ? merge_heads(turned) : turned);
  }
};

// A token has three positions: in time, height and width. Each pair turns by the angle of one of them.
struct MultimodalRotaryEmbedding {
  enum Input : size_t { kInput, kPositions, kCosines, kSines };

  RotaryEmbedding rotary;
  Ints sections;    // the number of pairs for each position
  bool take_turns;  // otherwise, each position has one run of pairs
  double scale;

  static MultimodalRotaryEmbedding read(const Operands& op) {
    const Ints sections = op.integers("mrope_section");
    require(
        sections.size() == 3 && std::ranges::min(sections) >= 0 && std::ranges::max(sections) <= INT32_MAX,
        "'mrope_section' is {}; it must hold three sizes", to_string(sections));
    return {RotaryEmbedding::read_with_microsoft_inputs(op), sections, op.flag("mrope_layout"),
            op.real("scale", 1)};
  }

  void infer(Infer& c) const {
    const std::optional<Shape> tokens = rotary.infer_without_positions(c);
    unify(Dim(sections[0]) + sections[1] + sections[2], c.shape(kCosines, 2)[1],
          "the sum of 'mrope_section' and the width of the caches");
    if (tokens)
      unify(c.shape(kPositions), concatenate({3}, *tokens),
            "the shape of 'position_ids' and [3,batch,length]");
  }

  int64_t section_of(int64_t pair) const {
    if (take_turns) return pair / 3 < sections[pair % 3] ? pair % 3 : 0;
    return pair < sections[0] ? 0 : pair < sections[0] + sections[1] ? 1 : 2;
  }

  void eval(Eval& c) const {
    rotary.rotate(c, [&](const Tensor& table, int64_t batch, int64_t length) {
      const Ints positions = c.input(kPositions).ints();
      Ints elements;
      for (int64_t token = 0; token < batch * length; ++token) {
        for (int64_t pair = 0; pair < table.dim(1); ++pair) {
          const int64_t row = positions[section_of(pair) * batch * length + token];
          require_cached_position(row, table);
          elements.push_back(row * table.dim(1) + pair);
        }
      }
      return scaled(take(table, {batch, length, table.dim(1)}, elements), scale);
    });
  }
};

AxisMap rotary_axes(const AxisQuery& query) { return with_batch_first(query, {{0}, {1, 3}, {2, 3}, {3}}); }

AxisMap microsoft_rotary_axes(const AxisQuery& query) { return with_batch_first(query, {{0}, {1, 2}}); }

AxisMap multimodal_rotary_axes(const AxisQuery& query) {
  AxisMap axes = batch_first<0>(query);
  axes.inputs[MultimodalRotaryEmbedding::kPositions] = {1};
  return axes;
}

constexpr Operator kRotaryOperators[] = {
    define<MultimodalRotaryEmbedding::read>("MRotaryEmbedding", kMicrosoft, multimodal_rotary_axes),
    define<RotaryEmbedding::read>("RotaryEmbedding", rotary_axes),
    define<RotaryEmbedding::read_microsoft>("RotaryEmbedding", kMicrosoft, microsoft_rotary_axes),
};

}  // namespace

Tensor rotate_pairs(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool interleaved) {
  if (x.size() == 0) return x;
  const int64_t length = x.dim(2);
  const int64_t pairs = cosines.dim(2);
  const Elements<double> cos = cosines.as<double>();
  const Elements<double> sin = sines.as<double>();
  std::vector<double> y = x.as<double>().copy();
  for (int64_t row = 0; row < x.size() / x.dim(3); ++row) {
    double* head = &y[row * x.dim(3)];
    const int64_t token = row / length / x.dim(1) * length + row % length;
    for (int64_t pair = 0; pair < pairs; ++pair) {
      double& a = head[interleaved ? 2 * pair : pair];
      double& b = head[interleaved ? 2 * pair + 1 : pairs + pair];
      const int64_t angle = token * pairs + pair;
      const double turned_a = a * cos[angle] - b * sin[angle];
      b = a * sin[angle] + b * cos[angle];
      a = turned_a;
    }
  }
  return Tensor::of(x.shape(), std::move(y));
}

Operators rotary_operators() { return kRotaryOperators; }

}  // namespace nnferry
