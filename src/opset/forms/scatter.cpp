// Exporters write `x[..., a:b] = y` as a ScatterND with a constant index for every element.

#include <algorithm>
#include <vector>

#include "opset/forms/forms.h"
#include "opset/forms/reshaping.h"

namespace nnferry::opset {

Values scatter_as_concat(Rewrite& r) {
  const Term data = r.input(0), indices = r.input(1);
  only_if(indices.fact().constant && r.text("reduction", "none") == "none");
  const Ints tuples = indices.fact().constant->ints();
  const int64_t depth = indices.fixed_size(indices.rank() - 1);
  only_if(depth > 0 && !tuples.empty());

  // The box from the first tuple to the last may fall short of the data along one axis.
  Shape box = data.shape();
  Ints lengths;
  int64_t axis = 0;
  for (int64_t k = 0; k < depth; ++k) {
    const int64_t first = tuples[k], last = tuples[tuples.size() - depth + k];
    only_if(first >= 0 && first <= last && last < data.fixed_size(k));
    lengths.push_back(last - first + 1);
    if (lengths[k] == data.fixed_size(k)) continue;
    only_if(box == data.shape());
    axis = k;
    box[k] = lengths[k];
  }
  only_if(element_count(lengths) == std::ssize(tuples) / depth);
  for (int64_t tuple = 0; tuple < std::ssize(tuples) / depth; ++tuple) {
    for (int64_t k = depth - 1, rest = tuple; k >= 0; rest /= lengths[k--])
      only_if(tuples[tuple * depth + k] == tuples[k] + rest % lengths[k]);
  }

  const int64_t start = tuples[axis], end = start + lengths[axis];
  std::vector<Term> parts;
  if (start > 0) parts.push_back(data.slice(axis, 0, start));
  parts.push_back(reshaped_to(r.input(2), box));
  if (end < data.fixed_size(axis)) parts.push_back(data.slice(axis, end, INT64_MAX));
  return {concat(parts, axis)};
}

}  // namespace nnferry::opset
