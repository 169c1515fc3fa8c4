// Operators that pad, crop and rearrange images.

#include <algorithm>

#include "analysis/signs.h"
#include "opset/rules.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

bool is_zero(Term amount) { return amount.fact().elements() == Shape{0}; }

// For an `index` outside the axis, the index inside it whose element the padding mode puts there.
Term source_index(const std::string& mode, Term index, Term size) {
  if (mode == "wrap") return wrapped(index, size);
  if (mode == "edge") return (1 - one_if_negative(index)) * (size - 1);
  const Term period = 2 * (size - 1);
  const Term phase = wrapped(index, period);
  return at_most(phase, period - phase);
}

// The padding for `count` positions along the axis, starting at position `first`.
Term margin(Rewrite& r, Term x, int64_t axis, Term first, Term count) {
  const std::string mode = r.text("mode");
  if (mode != "constant")
    return take(x, axis, source_index(mode, first + positions(count), length_of(x, axis)));
  const Term value = r.has("constant_value") ? r.input("constant_value").reshape({})
                                             : r.term(r.constant(Tensor::zeros(x.dtype(), {})));
  return value.apply("Expand",
                     {size_list(r, {x.sizes(0, axis), count.unsqueeze({0}), x.sizes(axis + 1, x.rank())})});
}

// A negative amount crops, and does so before any padding.
Term padded(Rewrite& r, Term x, int64_t axis, Term before, Term after) {
  const Term zero = index_constant(r, 0);
  const Term length = length_of(x, axis) + before + after;
  if (!is_never_negative(before) || !is_never_negative(after)) {
    const Term cut = at_most(after, zero);
    const Term end = choose(one_if_negative(cut), cut, index_constant(r, INT64_MAX));
    x = x.slice(axis, (0 - at_most(before, zero)).unsqueeze({0}), end.unsqueeze({0}));
    // If the crop exceeds the size of the axis, the excess is taken from the padding at the other end.
    for (Term* amount : {&before, &after}) {
      *amount = at_least(*amount, zero);
      if (!is_zero(*amount) && r.text("mode") == "constant") *amount = at_most(*amount, length);
    }
  }
  std::vector<Term> parts = {x};
  if (!is_zero(before)) parts.insert(parts.begin(), margin(r, x, axis, 0 - before, before));
  if (!is_zero(after)) parts.push_back(margin(r, x, axis, length_of(x, axis), after));
  return concat(parts, axis);
}

Ints stated_axes(Rewrite& r) {
  const int64_t rank = r.input(0).rank();
  return r.has("axes") ? normalize_axes(r.integers("axes"), rank) : iota(rank);
}

Values pad(Rewrite& r) {
  Term x = r.input(0);
  const Ints axes = stated_axes(r);
  const Term pads = r.input("pads");
  for (int64_t i = 0; i < std::ssize(axes); ++i)
    x = padded(r, x, axes[i], element_of(pads, i), element_of(pads, std::ssize(axes) + i));
  return {x};
}

// If the difference in size is odd, the extra element is removed or added at the end.
Values center_crop_pad(Rewrite& r) {
  const Term x = r.input(0);
  const Term axes = r.term(r.ints(stated_axes(r)));
  const Term lack = r.input("shape").cast(DType::kInt64) - take(x.sizes(), 0, axes);
  const Term before = lack / 2;
  return {x.apply("Pad", {concat({before, lack - before}, 0), nullptr, axes})};
}

Values crop(Rewrite& r) {
  const Ints border = r.integers("border"), size = r.integers("scale");
  require(border.size() == 4 && (size.empty() || size.size() == 2), "'border' needs 4 values and 'scale' 2");
  const auto cut = [&](Term x, int64_t axis, int64_t front, int64_t back) {
    if (!size.empty()) return x.slice(axis, front, checked_add(front, size[axis - 2]));
    return x.slice(axis, front, back > 0 ? -back : INT64_MAX);
  };
  return {cut(cut(r.input(0), 2, border[1], border[3]), 3, border[0], border[2])};
}

// Both directions merge the batch and channel axes, so that no intermediate tensor has more than five axes.
Values depth_to_space(Rewrite& r) {
  const int64_t side = r.integer("blocksize"), area = checked_multiply(side, side);
  const Term x = r.text("mode") == "CRD" ? r.input(0) : transpose_channels(r.input(0), area, -1);
  const Term batch = x.size(0), depth = x.size(1) / area, height = x.size(2), width = x.size(3);
  const Term blocks = reshape_exactly(x, {batch * depth, side, side, height, width});
  return {reshape_exactly(blocks.transpose({0, 3, 1, 4, 2}), {batch, depth, height * side, width * side})};
}

Values space_to_depth(Rewrite& r) {
  const int64_t side = r.integer("blocksize"), area = checked_multiply(side, side);
  const Term x = r.input(0);
  const Term batch = x.size(0), depth = x.size(1), height = x.size(2) / side, width = x.size(3) / side;
  const Term blocks = reshape_exactly(x, {batch * depth, height, side, width, side});
  const Term y = reshape_exactly(blocks.transpose({0, 2, 4, 1, 3}), {batch, depth * area, height, width});
  return {r.text("mode") == "CRD" ? y : transpose_channels(y, -1, area)};
}

// For each pixel, the positions in the flattened [taps, windows] input that are summed into it.
struct Contributions {
  std::vector<Ints> of_pixel;
  int64_t count = 0;
};

Ints block_setting(Rewrite& r, std::string_view name, size_t length, int64_t fallback) {
  const Ints values = r.has(name) ? r.integers(name) : Ints(length, fallback);
  require(values.size() == length, "'{}' must have {} values", name, length);
  return values;
}

Contributions contributions_to(Rewrite& r, const Ints& image, const Ints& block) {
  const size_t rank = image.size();
  const Ints dilations = block_setting(r, "dilations", rank, 1),
             strides = block_setting(r, "strides", rank, 1);
  const Ints pads = block_setting(r, "pads", 2 * rank, 0);
  // The kernel's sizes, then the number of windows along each axis.
  Ints extents = block_setting(r, "block_shape", rank, 1);
  for (size_t i = 0; i < rank; ++i)
    extents.push_back((image[i] + pads[i] + pads[rank + i] - dilations[i] * (block[i] - 1) - 1) / strides[i] +
                      1);
  const int64_t count = element_count(extents);
  if (count > kMaxListedPositions ||
      checked_multiply(element_count(image), element_count(block)) > kMaxListedPositions)
    unsupported("the image is too large for a table of its blocks");

  Contributions found = {std::vector<Ints>(element_count(image)), count};
  Ints index(2 * rank);
  for (int64_t position = 0; position < count; ++position, next_index(index, extents)) {
    int64_t pixel = 0;
    bool inside = true;
    for (size_t i = 0; inside && i < rank; ++i) {
      const int64_t coordinate = index[i] * dilations[i] + index[rank + i] * strides[i] - pads[i];
      inside = coordinate >= 0 && coordinate < image[i];
      pixel = pixel * image[i] + coordinate;
    }
    if (inside) found.of_pixel[pixel].push_back(position);
  }
  return found;
}

// Positions in the flattened [taps, windows] input, as [pixels, terms]. A pixel with fewer terms is filled up
// with `count`, the position just past the input.
struct SourceTable {
  Term positions;
  Size count;
};

SourceTable listed_sources(Rewrite& r, const Ints& block) {
  const Ints image = r.integers("image_shape");
  const Contributions found = contributions_to(r, image, block);
  int64_t overlap = 1;
  for (const Ints& sources : found.of_pixel) overlap = std::max(overlap, std::ssize(sources));
  Ints table;
  for (Ints sources : found.of_pixel) {
    sources.resize(overlap, found.count);
    table.insert(table.end(), sources.begin(), sources.end());
  }
  return {r.term(r.constant(Tensor::of({element_count(image), overlap}, table))), found.count};
}

// For an image whose size is only known at run time. Along each axis, a pixel lies in the last window that
// starts at or before it, and in a few earlier ones. The table is built with the axes [pixels..., terms...].
SourceTable computed_sources(Rewrite& r, const Ints& block) {
  const int64_t rank = std::ssize(block);
  const Ints dilations = block_setting(r, "dilations", rank, 1),
             strides = block_setting(r, "strides", rank, 1);
  const Ints pads = block_setting(r, "pads", 2 * rank, 0);
  const auto along = [&](Term vector, int64_t axis) {
    return vector.unsqueeze(iota(2 * rank - 1 - axis, 1));
  };
  Term tap = index_constant(r, 0), window = tap, is_inside = index_constant(r, 1), all_windows = is_inside;
  int64_t terms = 1;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t extent = checked_add(checked_multiply(block[axis] - 1, dilations[axis]), 1);
    const int64_t overlap = ceil_div(extent, strides[axis]);
    terms = checked_multiply(terms, overlap);
    if (terms > kMaxListedPositions) unsupported("too many blocks overlap");
    const Term size = element_of(r.input("image_shape"), axis);
    const Term windows = (size + (pads[axis] + pads[rank + axis] - extent)) / strides[axis] + 1;
    const Term pixel = along(positions(size), axis) + pads[axis];
    const Term own_window = pixel / strides[axis] - along(r.term(r.ints(iota(overlap))), rank + axis);
    const Term offset = pixel - own_window * strides[axis];
    const Term own_tap = offset / dilations[axis];
    is_inside = is_inside * (1 - one_if_negative(own_window)) * one_if_less(own_window, windows) *
                one_if_negative(offset - extent) * (1 - one_if_negative(own_tap * dilations[axis] - offset));
    tap = tap * block[axis] + own_tap;
    window = window * windows + own_window;
    all_windows = all_windows * windows;
  }
  const Term count = all_windows * element_count(block);
  return {choose(is_inside, tap * all_windows + window, count).reshape({-1, terms}), count.unsqueeze({0})};
}

// Col2Im as Gather and ReduceSum. ConvTranspose would be simpler, but its zero weights would spread NaN and
// infinities.
Values columns_to_image(Rewrite& r) {
  const Ints block = r.integers("block_shape");
  const SourceTable sources =
      r.is_known("image_shape") ? listed_sources(r, block) : computed_sources(r, block);
  const Term x = r.input(0);
  const Term batch = x.size(0), channels = x.size(1) / element_count(block);
  const Term planes =
      reshape_exactly(x, {batch, channels, sources.count}).apply("Pad", {r.ints({0, 0, 0, 0, 0, 1})});
  const Term terms = take(planes, 2, sources.positions);
  return {reshape_exactly(terms.reduce("ReduceSum", {3}, false), {batch, channels, r.input("image_shape")})};
}

constexpr Decomposition kImageLayoutDecompositions[] = {
    {"CenterCropPad", center_crop_pad},
    {"Col2Im", columns_to_image},
    {"Crop", crop},
    {"DepthToSpace", depth_to_space},
    {"Pad", pad},
    {"SpaceToDepth", space_to_depth},
};

}  // namespace

Decompositions image_layout_decompositions() { return kImageLayoutDecompositions; }

}  // namespace nnferry::opset
