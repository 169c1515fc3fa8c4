#include "opset/shared/axes.h"

namespace nnferry::opset {

Term move_axis(Term x, int64_t from, int64_t to) {
  if (from == to) return x;
  const int64_t moved = normalize_axis(from, x.rank());
  Ints order = iota(x.rank());
  order.erase(order.begin() + moved);
  order.insert(order.begin() + normalize_axis(to, x.rank()), moved);
  return x.transpose(order);
}

Term stack(std::vector<Term> parts, int64_t axis) {
  for (Term& part : parts) part = part.unsqueeze({axis});
  return concat(parts, axis);
}

Term with_last_sizes(Term x, int64_t kept, const Ints& last) {
  std::vector<Size> sizes(kept, 0);
  sizes.insert(sizes.end(), last.begin(), last.end());
  return x.reshape(sizes);
}

}  // namespace nnferry::opset
