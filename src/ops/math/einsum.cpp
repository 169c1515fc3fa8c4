#include <algorithm>
#include <map>
#include <numeric>

#include "ops/core/operator.h"
#include "ops/math/einsum_equation.h"
#include "ops/math/matrix.h"
#include "ops/math/product_axes.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

// Splits `labels` into those that also occur in `others` and the rest.
struct Overlap {
  Ints shared;
  Ints own;

  Overlap(const Ints& labels, const Ints& others) {
    for (const int64_t label : labels)
      (std::ranges::count(others, label) > 0 ? shared : own).push_back(label);
  }
};

Ints chained(std::initializer_list<Ints> lists) {
  Ints all;
  for (const Ints& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

// A tensor whose axes have distinct labels. Axes of size 1 are dropped, which takes care of broadcasting.
struct EinsumOperand {
  Tensor tensor;
  Ints labels;

  // A repeated label takes the diagonal.
  static EinsumOperand of(const Tensor& input, const Ints& input_labels) {
    const Ints input_strides = row_major_strides(input.shape());
    std::map<int64_t, int64_t> stride_of;
    Ints labels;
    Ints shape;
    for (int64_t axis = 0; axis < input.rank(); ++axis) {
      if (input.dim(axis) == 1) continue;
      if (!stride_of.contains(input_labels[axis])) {
        labels.push_back(input_labels[axis]);
        shape.push_back(input.dim(axis));
      }
      stride_of[input_labels[axis]] += input_strides[axis];
    }
    Ints strides;
    for (const int64_t label : labels) strides.push_back(stride_of[label]);
    return {strided_copy(input, shape, strides), labels};
  }

  Ints axes(const Ints& chosen) const {
    Ints result;
    for (const int64_t label : chosen) result.push_back(std::ranges::find(labels, label) - labels.begin());
    return result;
  }

  Ints sizes(const Ints& chosen) const {
    Ints result;
    for (const int64_t axis : axes(chosen)) result.push_back(tensor.dim(axis));
    return result;
  }

  int64_t count(const Ints& chosen) const { return element_count(sizes(chosen)); }

  Tensor matrices(const Ints& batch, const Ints& rows, const Ints& columns) const {
    return transpose(tensor, axes(chained({batch, rows, columns})))
        .reshaped({count(batch), count(rows), count(columns)});
  }

  EinsumOperand summed_except(const Ints& needed) const {
    const auto [kept, summed] = Overlap(labels, needed);
    if (summed.empty()) return *this;
    const Tensor ones = broadcast_to(Tensor::scalar<uint8_t>(1), {count(summed)});
    return {matrix_product(matrices({}, kept, summed), ones).reshaped(sizes(kept)), kept};
  }
};

// The product of two factors, summed over every label that is not `needed`.
EinsumOperand contract(const EinsumOperand& first, const EinsumOperand& second, const Ints& needed) {
  const EinsumOperand a = first.summed_except(chained({needed, second.labels}));
  const EinsumOperand b = second.summed_except(chained({needed, first.labels}));
  const auto [in_both, rows] = Overlap(a.labels, b.labels);
  const auto [batch, inner] = Overlap(in_both, needed);
  const Ints columns = Overlap(b.labels, a.labels).own;
  const Tensor result = matrix_product(a.matrices(batch, rows, inner), b.matrices(batch, inner, columns));
  return {result.reshaped(chained({a.sizes(batch), a.sizes(rows), b.sizes(columns)})),
          chained({batch, rows, columns})};
}

struct Einsum {
  EinsumEquation equation;

  static Einsum read(const Operands& op) {
    Ints ranks;
    for (size_t input = 0; input < op.input_count(); ++input) ranks.push_back(op.rank(input));
    return {parse_einsum(op.text("equation"), ranks)};
  }

  // Axes with the same label must be equal in size within one input, but broadcast between inputs.
  void infer(Infer& c) const {
    std::map<int64_t, Dim> sizes;
    for (size_t input = 0; input < c.input_count(); ++input) {
      std::map<int64_t, Dim> own_sizes;
      for (int64_t axis = 0; axis < c.rank(input); ++axis) {
        const int64_t label = equation.inputs[input][axis];
        Dim& size = own_sizes.try_emplace(label, c.shape(input)[axis]).first->second;
        size = unify(size, c.shape(input)[axis], "the sizes of '" + einsum_label_text(label) + "'");
      }
      for (const auto& [label, own_size] : own_sizes) {
        Dim& size = sizes.try_emplace(label, 1).first->second;
        size = broadcast(size, own_size);
      }
    }
    Shape shape;
    for (const int64_t label : equation.output) shape.push_back(sizes.at(label));
    c.set_shape(0, std::move(shape));
  }

  Ints labels_needed_after(size_t input) const {
    Ints needed = equation.output;
    while (++input < equation.inputs.size()) needed = chained({needed, equation.inputs[input]});
    return needed;
  }

  void eval(Eval& c) const {
    EinsumOperand result = EinsumOperand::of(c.input(0), equation.inputs[0]);
    for (size_t input = 1; input < c.input_count(); ++input)
      result = contract(result, EinsumOperand::of(c.input(input), equation.inputs[input]),
                        labels_needed_after(input));
    result = result.summed_except(equation.output);
    const Ints order = result.axes(Overlap(equation.output, result.labels).shared);
    c.set(0, transpose(result.tensor, order).reshaped(c.output_shape(0)));
  }
};

AxisMap einsum_axes(const AxisQuery& query) {
  std::vector<size_t> positions(query.op.input_count());
  std::iota(positions.begin(), positions.end(), 0);
  return axes_by_labels(query, Einsum::read(query.op).equation, positions);
}

// As the equation states it: one product for each further operand at every combination of the indices.
Dim einsum_cost(const Operands& op) {
  const EinsumEquation equation = Einsum::read(op).equation;
  std::map<int64_t, Dim> sizes;
  for (size_t input = 0; input < op.input_count(); ++input) {
    for (int64_t axis = 0; axis < op.rank(input); ++axis) {
      Dim& size = sizes.try_emplace(equation.inputs[input][axis], 1).first->second;
      size = broadcast(size, op.shape(input)[axis]);
    }
  }
  Dim count = std::ssize(equation.inputs) - 1;
  for (const auto& [label, size] : sizes) count *= size;
  return count;
}

constexpr Operator kEinsumOperators[] = {
    define<Einsum::read>("Einsum", einsum_axes, einsum_cost),
};

}  // namespace

Operators einsum_operators() { return kEinsumOperators; }

}  // namespace nnferry
