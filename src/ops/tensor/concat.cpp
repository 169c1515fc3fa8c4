// Concat and its inverse, Split.
#include <numeric>

#include "ops/core/operator.h"
#include "ops/core/symbolic_elements.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

int64_t first_known_rank(const Operands& op) {
  for (size_t position = 0; position < op.input_count(); ++position) {
    if (op.input(position).shape) return op.rank(position);
  }
  throw NotKnown{};
}

// When a shape vector is concatenated from known and run-time parts, this keeps the known elements.
void track_partly_known_vector(Infer& c) {
  const Fact& output = c.outputs()[0];
  if (output.dtype != DType::kInt64 || output.rank() != 1) return;
  if (output.shape->front().constant().value_or(INT64_MAX) > kMaxTrackedElements) return;
  std::vector<Dim> elements;
  for (size_t position = 0; position < c.input_count(); ++position) {
    const Fact& part = c.input(position);
    if (!part.sizes()) return;
    const std::optional<std::vector<Dim>> known = part.elements();
    for (int64_t i = 0; i < part.sizes()->front(); ++i) {
      elements.push_back(known ? (*known)[i] : Dim::unknown_integer());
    }
  }
  c.set_elements(0, std::move(elements));
}

struct Concat {
  int64_t rank;
  int64_t axis;

  static Concat read(const Operands& op) {
    const int64_t rank = first_known_rank(op);
    return {rank, normalize_axis(op.integer("axis", 1), rank)};  // only version 1 may leave it out
  }

  void infer(Infer& c) const {
    Shape shape;
    Dim length = 0;
    for (size_t position = 0; position < c.input_count(); ++position) {
      Shape part = c.shape_or_unknown(position, rank);
      length += part[axis];
      if (position > 0) part[axis] = shape[axis];
      shape = position > 0 ? unify(shape, part, "apart from the axis, the shapes") : part;
    }
    shape[axis] = length;
    c.set_shape(0, std::move(shape));
    track_partly_known_vector(c);
  }

  void eval(Eval& c) const {
    const Ints shape = c.output_shape(0);  // fails if the lengths overflow
    std::vector<Tensor> parts;
    for (size_t position = 0; position < c.input_count(); ++position) parts.push_back(c.input(position));
    c.set(0, concatenate(parts, axis).reshaped(shape));
  }
};

struct Split {
  int64_t axis;
  std::vector<Dim> lengths;

  static Split read(const Operands& op) {
    const int64_t axis = normalize_axis(op.integer("axis", 0), op.rank(0));
    const int64_t count = std::ssize(op.node().outputs());
    if (op.version() >= 18) {
      require(op.has("split") != op.has("num_outputs"),
              "exactly one of 'split' and 'num_outputs' must be given");
      const int64_t stated = op.integer("num_outputs", count);
      require(stated == count, "'num_outputs' is {}, but there are {} outputs", stated, count);
    }
    if (op.run_time("split") && !op.input(1).symbolic) return {axis, unknown_shape(count)};
    std::vector<Dim> lengths = op.dims("split");
    if (lengths.empty()) lengths = even_lengths(op.shape(0)[axis], count, op.version() >= 18);
    return {axis, lengths};
  }

  static std::vector<Dim> even_lengths(const Dim& size, int64_t count, bool last_may_be_shorter) {
    std::vector<Dim> lengths(count, last_may_be_shorter ? ceil_div(size, count) : floor_div(size, count));
    if (last_may_be_shorter) lengths.back() = size - lengths.front() * (count - 1);
    return lengths;
  }

  void infer(Infer& c) const {
    require(lengths.size() == c.output_count(), "there are {} lengths for {} outputs", lengths.size(),
            c.output_count());
    Shape shape = c.shape(0);
    if (equal(std::accumulate(lengths.begin(), lengths.end(), Dim(0)), shape[axis]) == Truth::kNo) {
      fail("parts of {} do not add up to axis {} of {}", to_string(lengths), axis, to_string(shape));
    }
    for (size_t output = 0; output < lengths.size(); ++output) {
      shape[axis] = as_size(lengths[output]);
      c.set_shape(output, shape);
    }
  }

  void eval(Eval& c) const {
    int64_t start = 0;
    for (size_t output = 0; output < c.output_count(); ++output) {
      const int64_t length = c.output_shape(output)[axis];
      c.set(output, narrow(c.input(0), axis, start, length));
      start += length;
    }
  }
};

AxisMap concat_axes(const AxisQuery& query) { return concatenated(query, 0, 1); }

AxisMap split_axes(const AxisQuery& query) {
  if (query.position != 0) return {};
  return same_axis_unless(stated_axis(query.op, query.op.integer("axis", 0)) == query.axis, query);
}

constexpr Operator kConcatOperators[] = {
    define<Concat::read>("Concat", kMovesAllInputs, OpClass::kAlongAxis, concat_axes),
    define<Split::read>("Split", kRearrangingOp, OpClass::kAlongAxis, split_axes),
};

}  // namespace

Operators concat_operators() { return kConcatOperators; }

}  // namespace nnferry
