// Operators that read or write at positions that a tensor gives: GatherElements, GatherND, ScatterElements,
// ScatterND and TensorScatter.
#include <algorithm>
#include <array>
#include <type_traits>

#include "ops/core/operator.h"
#include "ops/core/scalar_formulas.h"
#include "ops/tensor/movement.h"
#include "ops/tensor/scatter_axes.h"

namespace nnferry {
namespace {

// The elements that are read or written: blocks of `run` elements, numbered as for `take`.
struct Selected {
  Ints positions;
  int64_t run = 1;

  int64_t element(int64_t i) const { return positions[i / run] * run + i % run; }
};

int64_t index_within(int64_t index, int64_t size) {
  require(index >= -size && index < size, "index {} is outside [{}, {}]", index, -size, size - 1);
  return index < 0 ? index + size : index;
}

void check_element_indices(const Shape& data, const Shape& indices, int64_t axis) {
  bool fits = data.size() == indices.size();
  for (int64_t other = 0; fits && other < std::ssize(data); ++other)
    fits = other == axis || less_equal(indices[other], data[other]) != Truth::kNo;
  if (!fits) {
    fail("indices of shape {} do not fit data of shape {}: the ranks must be equal, and only axis {} larger",
         to_string(indices), to_string(data), axis);
  }
}

// Each index replaces its own coordinate along `axis`.
Selected select_elements(const Ints& data, const Tensor& indices, int64_t axis) {
  const Ints strides = row_major_strides(data);
  Ints coordinates(data.size());
  Selected selected;
  for (const int64_t index : indices.as<int64_t>()) {
    int64_t position = index_within(index, data[axis]) * strides[axis];
    for (int64_t other = 0; other < std::ssize(data); ++other) {
      if (other != axis) position += coordinates[other] * strides[other];
    }
    selected.positions.push_back(position);
    next_index(coordinates, indices.shape());
  }
  return selected;
}

// The shape of the slices that the tuples along the last axis of `indices` pick.
Shape slices_shape(const Shape& data, const Shape& indices, int64_t batch_axes) {
  const int64_t rank = std::ssize(data);
  const int64_t tuple_axis = std::ssize(indices) - 1;
  require(batch_axes >= 0 && batch_axes < rank && batch_axes <= tuple_axis,
          "data of rank {} and indices of rank {} must each have more than {} batch axes", rank,
          indices.size(), batch_axes);
  const std::optional<int64_t> depth = indices.back().constant();
  if (!depth) throw NotKnown{};
  require(*depth <= rank - batch_axes, "index tuples have length {}, but there are only {} axes to index",
          *depth, rank - batch_axes);
  const Shape batch = unify(part_of(data, 0, batch_axes), part_of(indices, 0, batch_axes), "the batch axes");
  return concatenate(concatenate(batch, part_of(indices, batch_axes, tuple_axis)),
                     part_of(data, batch_axes + *depth, rank));
}

Selected select_slices(const Ints& data, const Tensor& indices, int64_t batch_axes) {
  const int64_t depth = indices.dim(-1);
  const int64_t count = element_count(indices.shape(), 0, indices.rank() - 1);
  const int64_t per_batch = element_count(indices.shape(), batch_axes, indices.rank() - 1);
  const Elements<int64_t> tuples = indices.as<int64_t>();
  Selected selected = {Ints(count), element_count(data, batch_axes + depth, std::ssize(data))};
  for (int64_t tuple = 0; tuple < count; ++tuple) {
    int64_t position = tuple / per_batch;
    for (int64_t i = 0; i < depth; ++i) {
      const int64_t size = data[batch_axes + i];
      position = position * size + index_within(tuples[tuple * depth + i], size);
    }
    selected.positions[tuple] = position;
  }
  return selected;
}

void gather(Eval& c, const Selected& selected) {
  c.set(0, take(c.input(0), c.output_shape(0), selected.positions, selected.run));
}

// If several updates go to one position, the last one wins.
Tensor overwritten(const Tensor& data, const Selected& selected, const Tensor& updates) {
  if (updates.size() == 0) return data;
  Ints origins = iota(data.size() / selected.run);
  int64_t next_update = std::ssize(origins);
  for (const int64_t position : selected.positions) origins[position] = next_update++;
  const std::array both = {data.reshaped({data.size()}), updates.reshaped({updates.size()})};
  return take(concatenate(both, 0), data.shape(), origins, selected.run);
}

Tensor combined(const Tensor& data, const Selected& selected, const Tensor& updates, BinaryFormula formula) {
  return formula.with_type(data.dtype(), [&]<class T>(T, BinarySignature<T>* combine) {
    std::vector<T> values = data.as<T>().copy();
    const Elements<T> changes = updates.as<T>();
    for (int64_t i = 0; i < updates.size(); ++i) {
      T& value = values[selected.element(i)];
      value = combine(value, changes[i]);
    }
    return Tensor::of(data.shape(), std::move(values));
  });
}

// The mean of each element and its updates. Integers round down.
Tensor averaged(const Tensor& data, const Selected& selected, const Tensor& updates) {
  if (!is_float(data.dtype()) && !is_integer(data.dtype())) fail("{} has no mean", data.type_text());
  return with_wide_type(data.dtype(), [&]<class T>(T) {
    using Sum = std::conditional_t<std::is_integral_v<T>, __int128_t, long double>;
    std::vector<T> values = data.as<T>().copy();
    std::vector<Sum> sums(values.begin(), values.end());
    Ints counts(values.size(), 1);
    const Elements<T> changes = updates.as<T>();
    for (int64_t i = 0; i < updates.size(); ++i) {
      sums[selected.element(i)] += changes[i];
      ++counts[selected.element(i)];
    }
    for (size_t i = 0; i < values.size(); ++i) {
      if (std::is_integral_v<T> && sums[i] < 0) sums[i] -= counts[i] - 1;
      values[i] = static_cast<T>(sums[i] / counts[i]);
    }
    return Tensor::of(data.shape(), std::move(values));
  });
}

// What a scatter does with its updates.
struct Update {
  enum class Reduction { kNone, kAdd, kMul, kMax, kMin, kMean };
  Reduction reduction;

  static Update read(const Operands& op) {
    if (op.version() < 18) return {op.choice<Reduction>("reduction", {"none", "add", "mul"})};
    if (op.version() < 29) return {op.choice<Reduction>("reduction", {"none", "add", "mul", "max", "min"})};
    return {op.choice<Reduction>("reduction", {"none", "add", "mul", "max", "min", "mean"})};
  }

  // Inference propagates symbolic elements by treating this operator as pure data movement. That is wrong
  // with a reduction, so it stops here.
  void stop_at_symbolic_elements(const Infer& c) const {
    if (reduction != Reduction::kNone && (c.input(0).symbolic || c.input(2).symbolic)) throw NotKnown{};
  }

  void apply(Eval& c, const Selected& selected) const {
    if (reduction == Reduction::kNone) return c.set(0, overwritten(c.input(0), selected, c.input(2)));
    if (reduction == Reduction::kMean) return c.set(0, averaged(c.input(0), selected, c.input(2)));
    const BinaryFormula formulas[] = {kPlus, kTimes, kLarger, kSmaller};
    c.set(0, combined(c.input(0), selected, c.input(2), formulas[static_cast<int>(reduction) - 1]));
  }
};

struct GatherElements {
  int64_t axis;

  static GatherElements read(const Operands& op) {
    return {normalize_axis(op.integer("axis"), op.rank(op.input(0).shape ? 0 : 1))};
  }

  void infer(Infer& c) const {
    c.set_shape(0, c.input(1).shape ? c.shape(1) : unknown_shape(c.rank(0)));
    check_element_indices(c.shape(0), c.shape(1), axis);
  }

  void eval(Eval& c) const { gather(c, select_elements(c.input(0).shape(), c.input(1), axis)); }
};

struct GatherND {
  int64_t batch_axes;

  static GatherND read(const Operands& op) { return {op.integer("batch_dims", 0)}; }
  void infer(Infer& c) const { c.set_shape(0, slices_shape(c.shape(0), c.shape(1), batch_axes)); }
  void eval(Eval& c) const { gather(c, select_slices(c.input(0).shape(), c.input(1), batch_axes)); }
};

struct ScatterElements {
  int64_t axis;
  Update update;

  static ScatterElements read(const Operands& op) {
    return {normalize_axis(op.integer("axis"), op.rank(0)), Update::read(op)};
  }

  void infer(Infer& c) const {
    c.set_shape(0, c.shape(0));
    check_element_indices(c.shape(0), unify(c.shape(1), c.shape(2), "indices and updates"), axis);
    update.stop_at_symbolic_elements(c);
  }

  void eval(Eval& c) const { update.apply(c, select_elements(c.input(0).shape(), c.input(1), axis)); }
};

struct ScatterND {
  Update update;

  static ScatterND read(const Operands& op) { return {Update::read(op)}; }

  void infer(Infer& c) const {
    c.set_shape(0, c.shape(0));
    unify(slices_shape(c.shape(0), c.shape(1), 0), c.shape(2), "the indexed slices and the updates");
    update.stop_at_symbolic_elements(c);
  }

  void eval(Eval& c) const { update.apply(c, select_slices(c.input(0).shape(), c.input(1), 0)); }
};

struct TensorScatter {
  enum class Mode { kLinear, kCircular };
  int64_t axis;
  Mode mode;

  static TensorScatter read(const Operands& op) {
    return {normalize_axis(op.integer("axis"), op.rank(0)), op.choice<Mode>("mode", {"linear", "circular"})};
  }

  void infer(Infer& c) const {
    require(axis > 0, "'axis' must not be the batch axis");
    const Shape& cache = c.shape(0);
    c.set_shape(0, cache);
    Shape update = c.shape(1, c.rank(0));
    require(less_equal(update[axis], cache[axis]) != Truth::kNo,
            "an update of length {} does not fit a cache of length {}", update[axis].text(),
            cache[axis].text());
    update[axis] = cache[axis];
    unify(cache, update, "the cache and the update, apart from 'axis',");
    if (c.has_input(2)) unify(c.shape(2, 1)[0], cache[0], "the number of write indices and the batch size");
  }

  void eval(Eval& c) const {
    const Tensor& cache = c.input(0);
    const Tensor& update = c.input(1);
    if (update.size() == 0) return c.set(0, cache);
    const int64_t capacity = cache.dim(axis);
    const int64_t length = update.dim(axis);
    const int64_t per_batch = element_count(cache.shape(), 1, axis);
    const Ints starts = c.has_input(2) ? c.input(2).ints() : Ints(cache.dim(0));
    Selected selected = {.run = element_count(cache.shape(), axis + 1, cache.rank())};
    for (int64_t row = 0; row < cache.dim(0) * per_batch; ++row) {
      const int64_t start = starts[row / per_batch];
      require(mode == Mode::kCircular || (start >= 0 && start <= capacity - length),
              "write index {} is outside [0, {}]", start, capacity - length);
      const int64_t first = start % capacity + capacity;
      for (int64_t i = 0; i < length; ++i)
        selected.positions.push_back(row * capacity + (first + i) % capacity);
    }
    c.set(0, overwritten(cache, selected, update));
  }
};

constexpr Traits kMovesDataAndUpdates = {.moved_inputs = 0b101};

constexpr Operator kScatterOperators[] = {
    define<GatherElements::read>("GatherElements", kGatherOp, OpClass::kAlongAxis, gather_elements_axes),
    define<GatherND::read>("GatherND", kGatherOp, gather_nd_axes),
    define<ScatterElements::read>("Scatter", kMovesDataAndUpdates, scatter_elements_axes),
    define<ScatterElements::read>("ScatterElements", kMovesDataAndUpdates, scatter_elements_axes),
    define<ScatterND::read>("ScatterND", kMovesDataAndUpdates, scatter_nd_axes),
    define<TensorScatter::read>("TensorScatter", {.moved_inputs = 0b11}, batch_first<0, 1, 2>),
};

}  // namespace

Operators scatter_operators() { return kScatterOperators; }

}  // namespace nnferry
