// Operators that sample an image at fractional coordinates. The image is flattened to one row per pixel, and
// Gather selects the rows.

#include <functional>

#include "opset/rules.h"
#include "opset/shared/axes.h"
#include "opset/shared/coordinates.h"
#include "opset/shared/elementwise.h"
#include "opset/shared/sliding_window.h"

namespace nnferry::opset {
namespace {

constexpr int64_t kMaxSpatialAxes = 3;  // a cubic filter gathers 4^axes times

// An index along one axis and its weight. Nearest mode has no weight.
struct GridTap {
  Term index;
  std::optional<Term> weight;
};

using Taps = std::vector<GridTap>;

std::vector<Neighbour> linear_neighbours(Term coordinate) {
  const Term below = coordinate.apply("Floor");
  const Term past = coordinate - below;
  return {{below, 1 - past}, {below + 1, past}};
}

std::vector<Neighbour> cubic_neighbours(Term coordinate, double a) {
  const Term below = coordinate.apply("Floor");
  const Term past = coordinate - below;
  return {{below - 1, far_cubic(past + 1, a)},
          {below, near_cubic(past, a)},
          {below + 1, near_cubic(1 - past, a)},
          {below + 2, far_cubic(2 - past, a)}};
}

// Gathers the pixels of `x` at every combination of the axes' taps, weights them, and combines them with the
// operator `join`. The result is [points..., channels]. `images` and all indices and weights broadcast to
// [points...].
Term sample(Term x, Term images, const std::vector<Taps>& axes, const std::string& join = "Add") {
  if (std::ssize(axes) > kMaxSpatialAxes) unsupported("it has more than {} spatial axes", kMaxSpatialAxes);
  const Term table = move_axis(x, 1, -1).apply("Flatten", {}, {{"axis", x.rank() - 1}});
  const std::function<Term(int64_t, Term)> from_axis = [&](int64_t axis, Term row) {
    if (axis == std::ssize(axes)) return take(table, 0, row);
    const Term first_row = row * length_of(x, axis + 2);
    std::optional<Term> joined;
    for (const GridTap& tap : axes[axis]) {
      Term part = from_axis(axis + 1, first_row + tap.index);
      if (tap.weight) part = part * *tap.weight;
      joined = joined ? binary(join, *joined, part) : part;
    }
    return *joined;
  };
  return from_axis(0, images);
}

GridTap weighted_tap(Term whole, Term weight, DType pixels) {
  return {whole.cast(DType::kInt64), weight.cast(pixels).unsqueeze({weight.rank()})};
}

// Clamps a coordinate. NaN becomes `least`, so that it is never cast to an index.
Term bounded(Term coordinate, double least, Term most) {
  return clamped(where(coordinate > least, coordinate, coordinate.like(least)), least, most);
}

struct Sampler {
  std::string mode = "linear";
  std::string padding = "zeros";
  bool align_corners = false;

  // For zero padding, adds a border of zeros around the image. In other modes, an axis that may be empty gets
  // one zero, so that there is an element to read.
  Term with_zero_border(Term x) const {
    Ints pads(x.rank() - 2, padding == "zeros" ? 1 : 0);
    for (int64_t axis = 2; axis < x.rank(); ++axis)
      pads.push_back(padding == "zeros" || x.dim(axis).constant().value_or(0) == 0 ? 1 : 0);
    return pad_spatial_axes(x, pads);
  }

  Term index_of(Term whole, Term size) const {
    if (padding == "zeros") return clamped(whole + 1, 0, size + 1);
    size = binary("Max", size, 1);
    if (padding == "reflection") {
      const Term period = align_corners ? binary("Max", 2 * size - 2, 1) : 2 * size;
      const Term phase = whole - (whole / period).apply("Floor") * period;
      whole = binary("Min", phase, (align_corners ? period : period - 1) - phase);
    }
    return clamped(whole, 0, size - 1);
  }

  Taps taps_at(Term coordinate, Term size, DType pixels) const {
    constexpr double kBeyondFilter = 3;
    constexpr double kLargestExact = 1 << 23;
    constexpr double kCubicCoefficient = -0.75;
    const double margin = padding == "reflection" ? kLargestExact : kBeyondFilter;
    coordinate = bounded(coordinate, -margin, size + margin);
    if (mode == "nearest") return {{index_of(coordinate.apply("Round"), size).cast(DType::kInt64), {}}};
    Taps taps;
    for (const Neighbour& neighbour :
         mode == "cubic" ? cubic_neighbours(coordinate, kCubicCoefficient) : linear_neighbours(coordinate))
      taps.push_back(weighted_tap(index_of(neighbour.coordinate, size), neighbour.weight, pixels));
    return taps;
  }

  // A NaN coordinate refers to no pixel, and neither does an infinite one under reflection. Such points give
  // zero.
  Term cleared_where_undefined(Term y, const std::vector<Term>& point) const {
    if (padding == "zeros") return y;  // they were clamped onto the border of zeros
    std::optional<Term> is_defined;
    for (const Term coordinate : point) {
      const Term lands = padding == "border" ? is_number(coordinate) : coordinate.apply("Abs") < kInfinity;
      is_defined = is_defined ? both(*is_defined, lands) : lands;
    }
    const Term zero(y.builder(), y.builder().constant(Tensor::zeros(y.dtype(), {})));
    return where(is_defined->unsqueeze({1}), y, zero);
  }

  // Samples `x` at `point`, which has one tensor of pixel coordinates for each spatial axis, each [N,
  // points...]. The result is [N, C, points...].
  Term at(Term x, const std::vector<Term>& point) const {
    std::vector<Taps> axes;
    for (int64_t axis = 0; axis < std::ssize(point); ++axis)
      axes.push_back(taps_at(point[axis], length_of(x, axis + 2).cast(point[axis].dtype()), x.dtype()));
    const Term images = with_trailing_axes(counting(length_of(x, 0)), point.front().rank() - 1);
    return cleared_where_undefined(move_axis(sample(with_zero_border(x), images, axes), -1, 1), point);
  }
};

Term element_at(Term x, int64_t axis, int64_t index) {
  return x.gather(axis, x.builder().constant(Tensor::scalar(index)));
}

Values grid_sample(Rewrite& r) {
  const Term x = r.input("X");
  const Term grid = at_least_float(r.input("grid"));
  const Sampler sampler = {r.text("mode"), r.text("padding_mode"), r.flag("align_corners")};
  const bool nearest = sampler.mode == "nearest";
  if (!nearest && !is_float(x.dtype()))
    unsupported("only GridSample itself interpolates {}", name_of(x.dtype()));
  std::vector<Term> point;
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    const Term shifted =
        element_at(grid, grid.rank() - 1, x.rank() - 1 - axis) + 1;  // the grid lists the last axis first
    const Term size = length_of(x, axis).cast(grid.dtype());
    point.push_back(sampler.align_corners ? shifted / 2 * (size - 1) : (shifted * size - 1) / 2);
  }
  return {sampler.at(nearest ? x : at_least_float(x), point).cast(x.dtype())};
}

Values affine_grid(Rewrite& r) {
  const Term theta = at_least_float(r.input("theta"));
  const Term sizes = r.input("size");
  const int64_t axes = sizes.dim(0).is_constant() ? sizes.fixed_size(0) - 2 : theta.fixed_size(1);
  const auto column = [&](int64_t k) { return element_at(theta, 2, k).unsqueeze(iota(axes, 1)); };
  Term grid = column(axes);
  for (int64_t k = 0; k < axes; ++k) {
    const Term size = element_at(sizes, 0, axes + 1 - k).cast(theta.dtype());
    const Term doubled = 2 * counting(size);
    const Term coordinates =
        r.flag("align_corners") ? doubled / binary("Max", size - 1, 1) : (doubled + 1) / size;
    grid = grid + column(k) * with_trailing_axes(coordinates - 1, k + 1);
  }
  return {grid.cast(r.input("theta").dtype())};
}

// The coordinate along one axis of each tap of each window before the offsets are added: [taps, windows].
Tensor base_coordinates(const SlidingWindow& window, const Ints& outputs, int64_t axis) {
  const Ints shape = {element_count(window.kernel), element_count(outputs)};
  require_small_table(shape[0], shape[1]);
  Ints coordinates;
  coordinates.reserve(element_count(shape));
  Ints tap(window.rank());
  Ints window_index(window.rank());
  for (int64_t row = 0; row < shape[0]; ++row, next_index(tap, window.kernel)) {
    for (int64_t column = 0; column < shape[1]; ++column, next_index(window_index, outputs))
      coordinates.push_back(window_index[axis] * window.strides[axis] - window.pads[axis] +
                            tap[axis] * window.dilations[axis]);
  }
  return Tensor::of(shape, coordinates);
}

// Each offset group is sampled as a separate image. The sampled taps then become the channels of a 1x1
// convolution.
Values deform_conv(Rewrite& r) {
  const Term x = at_least_float(r.input("X"));
  const Term weights = r.input("W");
  const SlidingWindow window(r);
  Ints outputs;
  for (int64_t axis = 2; axis < x.rank(); ++axis) outputs.push_back(r.input("offset").fixed_size(axis));
  const int64_t taps = element_count(window.kernel);
  const int64_t windows = element_count(outputs);
  const int64_t channels = weights.fixed_size(1) * r.integer("group");

  const Term offsets = at_least_float(r.input("offset")).reshape({-1, taps, window.rank(), windows});
  std::vector<Term> point;
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const Term base = r.term(r.constant(base_coordinates(window, outputs, axis).cast(x.dtype())));
    point.push_back(element_at(offsets, 2, axis) + base);
  }
  const Term images = x.reshape({-1, channels / r.integer("offset_group"), x.sizes(2, x.rank())});
  Term columns = Sampler().at(images, point).cast(weights.dtype());
  if (const std::optional<Term> mask = r.optional_input("mask"))
    columns = columns * mask->reshape({-1, 1, taps, windows});
  const Term pointwise = weights.reshape({0, -1, r.term(r.ints(Ints(window.rank(), 1)))});
  return {columns.reshape({-1, channels * taps, r.term(r.ints(outputs))})
              .apply("Conv", {pointwise, r.node().input(3)}, {{"group", r.integer("group")}})};
}

// The sampling taps of all regions: [regions, samples, 1] for the rows (axis 2), or [regions, 1, samples] for
// the columns. Samples outside the image get weight zero.
Taps region_taps(Rewrite& r, Term x, int64_t axis, int64_t bins) {
  const int64_t samples = r.integer("sampling_ratio");
  const bool half_pixel = r.text("coordinate_transformation_mode") == "half_pixel";
  const Term corners = r.input("rois").cast(DType::kFloat) * r.real("spatial_scale") - (half_pixel ? 0.5 : 0);
  const Term start = element_at(corners, 1, 3 - axis).unsqueeze({1});
  const Term length = element_at(corners, 1, 5 - axis).unsqueeze({1}) - start;
  const Term step = (half_pixel ? length : binary("Max", length, 1)) / bins;
  require_small_table(bins, samples);
  std::vector<float> bin(bins * samples);
  std::vector<float> within(bin.size());
  for (int64_t i = 0; i < std::ssize(bin); ++i) {
    bin[i] = static_cast<float>(i - i % samples) / static_cast<float>(samples);
    within[i] = static_cast<float>(i % samples) + 0.5F;
  }
  const auto steps = [&](const std::vector<float>& counts) {
    return r.term(r.constant(Tensor::vector(counts))) * step;
  };
  const Term coordinate = (start + steps(bin) + steps(within) / samples).unsqueeze({4 - axis});

  const Term size = length_of(x, axis).cast(DType::kFloat);
  const Term is_before = coordinate < -1;
  const Term inside = negation(either(is_before, coordinate > size)).cast(DType::kFloat);
  Taps taps;
  for (const Neighbour& neighbour : linear_neighbours(bounded(coordinate, 0, size - 1)))
    taps.push_back(
        weighted_tap(clamped(neighbour.coordinate, 0, size - 1), neighbour.weight * inside, x.dtype()));
  return taps;
}

// Mode max takes the largest weighted corner, not the largest interpolated value.
Values roi_align(Rewrite& r) {
  const int64_t samples = r.integer("sampling_ratio");
  if (samples == 0) unsupported("with 'sampling_ratio' 0, each region has its own number of samples");
  const Term x = at_least_float(r.input("X"));
  const bool averages = r.text("mode") == "avg";
  const std::vector<Taps> axes = {region_taps(r, x, 2, r.integer("output_height")),
                                  region_taps(r, x, 3, r.integer("output_width"))};
  const Term values = sample(x, r.input("batch_indices").unsqueeze({1, 2}), axes, averages ? "Add" : "Max");
  const Ints bin = {samples, samples};
  return {move_axis(values, -1, 1)
              .apply(averages ? "AveragePool" : "MaxPool", {}, {{"kernel_shape", bin}, {"strides", bin}})
              .cast(r.input("X").dtype())};
}

constexpr Decomposition kSamplingDecompositions[] = {
    {"AffineGrid", affine_grid},
    {"DeformConv", deform_conv},
    {"GridSample", grid_sample},
    {"RoiAlign", roi_align},
};

}  // namespace

Decompositions sampling_decompositions() { return kSamplingDecompositions; }

}  // namespace nnferry::opset
