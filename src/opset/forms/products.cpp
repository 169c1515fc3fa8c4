// MatMul without vectors or broadcasting.

#include <algorithm>

#include "ops/tensor/movement.h"
#include "opset/forms/forms.h"
#include "opset/forms/reshaping.h"

namespace nnferry::opset {
namespace {

// A sum of products holds all of them in memory at once.
constexpr int64_t kMaxStoredProducts = int64_t{1} << 22;

// The operand with as many axes as the result.
Term with_all_batch_axes(Rewrite& r, size_t position) {
  only_if(r.input(0).rank() >= 2 && r.input(1).rank() >= 2);
  const Term x = r.input(position);
  return reshaped_to(x, concatenate(Shape(Builder::rank(r.node().output()) - x.rank(), 1), x.shape()));
}

}  // namespace

Values product_of_matrices(Rewrite& r) {
  const Term a = r.input(0), b = r.input(1);
  only_if(a.rank() == 1 || b.rank() == 1);
  const Term left = a.rank() == 1 ? reshaped_to(a, {1, a.dim(0)}) : a;
  const Term right = b.rank() == 1 ? reshaped_to(b, {b.dim(0), 1}) : b;
  return {reshaped_to(left.apply("MatMul", {right}), Builder::shape(r.node().output()))};
}

// The batch axes along which the second operand is broadcast join the rows of the first.
Values with_batch_as_rows(Rewrite& r) {
  const Term a = with_all_batch_axes(r, 0), b = with_all_batch_axes(r, 1);
  const int64_t rows = a.rank() - 2;
  const auto is_own = [&](int64_t axis) { return a.dim(axis) == b.dim(axis); };
  Ints order = iota(a.rank());
  const auto batch_end = order.begin() + rows;
  const Ints shared(std::stable_partition(order.begin(), batch_end, is_own), batch_end);
  only_if(!shared.empty() && std::ranges::all_of(shared, [&](int64_t axis) { return b.dim(axis) == 1; }));
  const int64_t kept = rows - std::ssize(shared);

  const Term moved = a.transpose(order);
  const Shape batch = part_of(moved.shape(), 0, kept);
  const Term left =
      reshaped_to(moved, concatenate(batch, {product(part_of(moved.shape(), kept, rows + 1)), a.dim(-1)}));
  const Term y = left.apply("MatMul", {reshaped_to(b, concatenate(batch, {b.dim(-2), b.dim(-1)}))});
  return {reshaped_to(y, concatenate(part_of(moved.shape(), 0, rows + 1), {b.dim(-1)}))
              .transpose(inverse_of(order))};
}

Values with_equal_batches(Rewrite& r) {
  const Shape& whole = Builder::shape(r.node().output());
  Values inputs;
  for (const size_t position : {0, 1}) {
    const Term x = with_all_batch_axes(r, position);
    const std::optional<Ints> sizes =
        constant_sizes(concatenate(part_of(whole, 0, x.rank() - 2), {x.dim(-2), x.dim(-1)}));
    only_if(sizes.has_value());
    inputs.push_back(x.fact().sizes() == sizes ? x : x.apply("Expand", {r.ints(*sizes)}));
  }
  only_if(!std::ranges::equal(inputs, r.node().inputs()));
  return r.repeat(r.node(), inputs);
}

Values product_as_sum(Rewrite& r) {
  const Term a = with_all_batch_axes(r, 0), b = with_all_batch_axes(r, 1);
  const Term products = a.unsqueeze({a.rank()}) * b.unsqueeze({b.rank() - 2});
  const std::optional<Ints> sizes = products.fact().sizes();
  only_if(sizes && element_count(*sizes) <= kMaxStoredProducts);
  return {products.reduce("ReduceSum", {a.rank() - 1}, /*keep_axes=*/false)};
}

}  // namespace nnferry::opset
