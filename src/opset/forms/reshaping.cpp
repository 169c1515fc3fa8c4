#include "opset/forms/reshaping.h"

#include <algorithm>

#include "ops/traits/query.h"
#include "opset/forms/forms.h"

namespace nnferry::opset {

Term before_reshapes(Term x) {
  Value* value = x;
  while (value->producer() != nullptr && is_standard(*value->producer(), OpClass::kReshape) &&
         value->producer()->input(0)->fact.shape)
    value = value->producer()->input(0);
  return {x.builder(), value};
}

Term reshaped_to(Term x, const Shape& shape) {
  if (x.shape() == shape) return x;
  const auto is_free = [](const Dim& size) { return !size.is_constant(); };
  if (std::ranges::count_if(shape, is_free) <= 1) x = before_reshapes(x);
  if (x.shape() == shape) return x;
  Ints sizes;
  for (const Dim& size : shape) {
    only_if(size != 0);
    const int64_t axis = std::ssize(sizes);
    sizes.push_back(size.constant().value_or(axis < x.rank() && x.dim(axis) == size ? 0 : -1));
  }
  only_if(std::ranges::count(sizes, -1) <= 1);
  Builder& b = x.builder();
  if (x.fact().constant) return {b, b.constant(x.fact().constant->reshaped(sizes))};
  return x.apply("Reshape", {b.ints(sizes)});
}

Ints axes_of_reduction(const Rewrite& r) {
  only_if(is_standard(r.node(), OpClass::kReduction));
  const int64_t rank = Builder::rank(r.node().input(0));
  Ints axes = normalize_axes(r.integers("axes"), rank);
  if (axes.empty() && !r.flag("noop_with_empty_axes")) axes = iota(rank);
  only_if(!axes.empty());
  std::ranges::sort(axes);
  return axes;
}

}  // namespace nnferry::opset
