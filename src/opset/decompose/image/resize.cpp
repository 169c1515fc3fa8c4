// Resize, one axis at a time, as a weighted sum of gathered slices. Indices and weights are constants where
// the sizes are fixed.

#include <algorithm>
#include <cmath>

#include "base/options.h"
#include "opset/rules.h"
#include "opset/shared/axis_resize.h"
#include "opset/shared/coordinates.h"

namespace nnferry::opset {
namespace {

constexpr double kTie = 0.5 + 1e-6;  // the margin keeps a tie a tie despite the rounding error of the scale

float larger(float x, float bound) { return std::max(x, bound); }
float smaller(float x, float bound) { return std::min(x, bound); }
Term larger(Term x, float bound) { return binary("Max", x, bound); }
Term smaller(Term x, float bound) { return binary("Min", x, bound); }

// The input coordinate of output element `x`, for every mode but tf_crop_and_resize.
template <class Real>
Real source_of(const std::string& coordinates, Real x, Real from, Real to, Real scale) {
  if (coordinates == "asymmetric") return x / scale;
  if (coordinates == "align_corners") return x * (from - 1) / larger(to - 1, 1);
  const Real centre = (x + 0.5F) / scale;
  if (coordinates == "tf_half_pixel_for_nn") return centre;
  if (coordinates == "pytorch_half_pixel") return (centre - 0.5F) * smaller(to - 1, 1);
  if (coordinates == "half_pixel_symmetric") return from / 2 * (1 - to / (scale * from)) + centre - 0.5F;
  return centre - 0.5F;
}

// The input coordinate for fixed sizes, or nullopt if the crop region puts it outside the input.
std::optional<float> fixed_source(const AxisResize& along, const std::string& coordinates, int64_t index) {
  const auto x = static_cast<float>(index);
  const auto from = static_cast<float>(*along.from.constant());
  const auto to = static_cast<float>(*along.to.constant());
  if (coordinates != "tf_crop_and_resize") return source_of(coordinates, x, from, to, *along.scale);
  const float start = along.crop_start;
  const float source = to > 1 ? start * (from - 1) + x * (along.crop_end - start) * (from - 1) / (to - 1)
                              : (start + along.crop_end) / 2 * (from - 1);
  return source >= 0 && source <= from - 1 ? std::optional(source) : std::nullopt;
}

struct Tap {
  int64_t index;
  double weight;
};

struct Filter {
  bool cubic;
  double a;
  bool excludes_outside;
  double width;  // greater than 1 when antialiasing a downscale

  double radius() const { return (cubic ? 2 : 1) * width; }

  std::vector<Tap> around(double source, int64_t size) const {
    std::vector<Tap> taps;
    double total = 0;
    for (auto index = static_cast<int64_t>(std::ceil(source - radius())); index < source + radius();
         ++index) {
      const double distance = std::abs(index - source) / width;
      const double weight = !cubic          ? 1 - distance
                            : distance == 1 ? 0
                            : distance < 1  ? near_cubic(distance, a)
                                            : far_cubic(distance, a);
      const int64_t inside = std::clamp<int64_t>(index, 0, size - 1);
      if (weight == 0 || (excludes_outside && inside != index)) continue;
      taps.push_back({inside, weight});
      total += weight;
    }
    if (taps.empty()) unsupported("an element of the output lies too far outside the input");
    for (Tap& tap : taps) tap.weight /= total;
    return taps;
  }
};

// Gathers `indices` along the axis. An index equal to the size of the axis selects the extrapolation value.
Term picked(Rewrite& r, Term x, int64_t axis, const Ints& indices) {
  if (std::ranges::count(indices, x.fixed_size(axis)) > 0) {
    Ints pads(2 * x.rank());
    pads[x.rank() + axis] = 1;
    x = x.apply("Pad", {r.ints(pads), x.like(r.real("extrapolation_value"))});
  }
  return x.gather(axis, r.ints(indices));
}

Term weighted(Term slices, int64_t axis, Term weights) {
  return slices * with_trailing_axes(weights.cast(slices.dtype()), slices.rank() - axis - 1);
}

Term interpolate_fixed(Rewrite& r, Term x, const AxisResize& along) {
  const Filter filter = {r.text("mode") == "cubic", r.real("cubic_coeff_a"), r.flag("exclude_outside"),
                         r.flag("antialias") ? std::max(1.0 / *along.scale, 1.0) : 1};
  const std::string coordinates = r.text("coordinate_transformation_mode");
  const int64_t size = *along.from.constant();
  require_small_table(*along.to.constant(), 2 * filter.radius());
  std::vector<std::vector<Tap>> rows;
  size_t longest = 1;
  for (int64_t index = 0; index < *along.to.constant(); ++index) {
    const std::optional<float> source = fixed_source(along, coordinates, index);
    rows.push_back(source ? filter.around(*source, size) : std::vector<Tap>{{size, 1}});
    longest = std::max(longest, rows.back().size());
  }
  // All rows need the same number of taps. A short row splits its last tap into equal parts, because padding
  // with zero weights would turn an infinity into NaN.
  for (std::vector<Tap>& row : rows) {
    row.back().weight /= static_cast<double>(longest - row.size() + 1);
    row.resize(longest, Tap{row.back()});
  }

  std::optional<Term> sum;
  for (size_t tap = 0; tap < longest; ++tap) {
    Ints indices;
    std::vector<double> weights;
    for (const std::vector<Tap>& row : rows) {
      indices.push_back(row[tap].index);
      weights.push_back(row[tap].weight);
    }
    Ints shape(x.rank() - along.axis, 1);
    shape.front() = std::ssize(weights);
    const Term part =
        picked(r, x, along.axis, indices) * r.term(r.constant(Tensor::of(shape, weights).cast(x.dtype())));
    sum = sum ? *sum + part : part;
  }
  return *sum;
}

Term rounded(Term source, const std::string& rounding) {
  if (rounding == "round_prefer_floor") return (source - kTie).apply("Ceil");
  if (rounding == "round_prefer_ceil") return (source + kTie).apply("Floor");
  return source.apply(rounding == "ceil" ? "Ceil" : "Floor");
}

Term dynamic_sources(Rewrite& r, Term from, const AxisResize& along) {
  const std::string coordinates = r.text("coordinate_transformation_mode");
  if (coordinates == "tf_crop_and_resize")
    unsupported("a crop needs fixed sizes; give them with {}", Option::kShape);
  const auto own_entry = [&](std::string_view name) {
    return r.input(name).gather(0, r.constant(Tensor::scalar(along.position))).cast(DType::kFloat);
  };
  if (!along.scale && resizes_by_sizes(r)) {
    const Term to = own_entry("sizes");
    return source_of(coordinates, counting(to), from, to, to / from);
  }
  const Term scale = along.scale ? from.like(*along.scale) : own_entry("scales");
  const Term to = (from * scale).apply("Floor");
  return source_of(coordinates, counting(to), from, to, scale);
}

// The interpolation taps for run-time coordinates. No weight may be zero, because that would turn an infinity
// into NaN. So at an integer coordinate, all taps read the same pixel with equal weights.
std::vector<Neighbour> neighbours_of(Term source, bool cubic, double a) {
  const Term below = source.apply("Floor");
  const Term above = source.apply("Ceil");
  const Term gap = above - below;
  const Term past = source - below;
  const Term ahead = above - source;
  const bool reaches_far = cubic && a != 0;
  const Term share = (1 - gap) * (reaches_far ? 0.25 : 0.5);
  if (!cubic) return {{below, ahead + share}, {above, past + share}};

  // Keys' filter at the distances 1 - t and 2 - t, factored so that it does not round to zero.
  const auto near = [&](Term t) { return ((2 * a + 3 - (a + 2) * t) * t - a) * t + share; };
  if (!reaches_far) return {{below, near(ahead)}, {above, near(past)}};
  const Term dip = a * past * ahead;
  const auto far = [&](Term t) { return dip * t + share; };
  return {{below - gap, far(ahead)}, {below, near(ahead)}, {above, near(past)}, {above + gap, far(past)}};
}

Term resize_dynamic(Rewrite& r, Term x, const AxisResize& along) {
  const std::string mode = r.text("mode");
  const bool blurs = r.flag("antialias") && along.scale.value_or(0) < 1;
  if (mode != "nearest" && (blurs || (mode == "cubic" && r.flag("exclude_outside"))))
    unsupported("'antialias' and 'exclude_outside' need constant scales and fixed sizes; see {}",
                Option::kShape);
  const Term from = length_of(r.input(0), along.axis).cast(DType::kFloat);
  const Term source = dynamic_sources(r, from, along);
  const Term last = from - 1;
  const auto slices_at = [&](Term whole) {
    return take(x, along.axis, clamped(whole, 0, last).cast(DType::kInt64));
  };
  if (mode == "nearest") return slices_at(rounded(source, r.text("nearest_mode")));

  std::optional<Term> sum;
  for (const Neighbour& neighbour : neighbours_of(source, mode == "cubic", r.real("cubic_coeff_a"))) {
    const Term part = weighted(slices_at(neighbour.coordinate), along.axis, neighbour.weight);
    sum = sum ? *sum + part : part;
  }
  return *sum;
}

Values resize(Rewrite& r) { return {resized_by_gathering(r)}; }

// Upsample never shrinks, so nearest mode is "floor" even if the scales are only known at run time.
Values upsample(Rewrite& r) {
  const Attribute mode = {"mode", r.text("mode")};
  if (r.target().opset < 11) return {r.op_at(10, "Resize", {r.input(0), r.input(1)}, {mode})};
  return {
      r.input(0).apply("Resize", {nullptr, r.input(1)},
                       {mode, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}})};
}

constexpr Decomposition kResizeDecompositions[] = {
    {"Resize", resize},
    {"Upsample", upsample},
};

}  // namespace

Ints nearest_input_indices(const AxisResize& along, const std::string& coordinates,
                           const std::string& rounding) {
  const int64_t size = *along.from.constant();
  require_small_table(*along.to.constant());
  Ints picks(*along.to.constant(), size);
  for (int64_t index = 0; index < std::ssize(picks); ++index) {
    const std::optional<double> source = fixed_source(along, coordinates, index);
    if (!source) continue;
    const double whole = rounding == "floor"               ? std::floor(*source)
                         : rounding == "ceil"              ? std::ceil(*source)
                         : rounding == "round_prefer_ceil" ? std::floor(*source + kTie)
                                                           : std::ceil(*source - kTie);
    picks[index] = std::clamp<int64_t>(static_cast<int64_t>(whole), 0, size - 1);
  }
  return picks;
}

Term resized_by_gathering(Rewrite& r) {
  const Term x = r.input(0);
  const bool nearest = r.text("mode") == "nearest";
  if (!nearest && !is_float(x.dtype())) unsupported("only Resize itself interpolates {}", name_of(x.dtype()));
  Term y = nearest ? x : at_least_float(x);
  for (const AxisResize& along : axis_resizes(r)) {
    if (!along.is_fixed()) {
      y = resize_dynamic(r, y, along);
    } else if (nearest) {
      y = picked(
          r, y, along.axis,
          nearest_input_indices(along, r.text("coordinate_transformation_mode"), r.text("nearest_mode")));
    } else {
      y = interpolate_fixed(r, y, along);
    }
  }
  return y.cast(x.dtype());
}

Decompositions resize_decompositions() { return kResizeDecompositions; }

}  // namespace nnferry::opset
