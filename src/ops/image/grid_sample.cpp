// GridSample, and AffineGrid, which makes its grids.
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/core/symbolic_elements.h"
#include "ops/image/point_sampler.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

struct GridSample {
  Interpolation interpolation;
  Padding padding;
  bool align_corners;

  static GridSample read(const Operands& op) {
    return {op.version() < 20 ? op.choice<Interpolation>("mode", {"bilinear", "nearest", "bicubic"})
                              : op.choice<Interpolation>("mode", {"linear", "nearest", "cubic"}),
            op.choice<Padding>("padding_mode", {"zeros", "border", "reflection"}), op.flag("align_corners")};
  }

  void infer(Infer& c) const {
    const int64_t rank = c.rank(c.input(0).shape ? 0 : 1);
    require(rank >= 3, "the input has rank {}; it needs a batch, channels and a spatial axis", rank);
    const Shape x = c.input(0).shape.value_or(unknown_shape(rank));
    const Shape grid = c.shape_or_unknown(1, rank);
    unify(grid.back(), rank - 2, "the grid's last axis and the number of spatial axes");
    const Dim batch = unify(x[0], grid[0], "the batches of the input and the grid");
    c.set_shape(0, concatenate({batch, x[1]}, part_of(grid, 1, rank - 1)));
  }

  // Computed in the grid's own precision, because rounding decides which pixel is nearest to a point halfway
  // between two.
  template <class Real>
  double in_pixels(Real normalized, int64_t size) const {
    return align_corners ? (normalized + 1) / 2 * (size - 1) : ((normalized + 1) * size - 1) / 2;
  }

  // Calls `visit(position in the output, start of the input's channel, sampler)` for each output element.
  template <class Visit>
  void for_each_output(const Tensor& x, const Tensor& grid, Visit visit) const {
    const Ints sizes = spatial_sizes(x.shape());
    const int64_t axes = std::ssize(sizes);
    const int64_t pixels = element_count(sizes);
    const int64_t channels = x.dim(1);
    const int64_t points = element_count(grid.shape(), 1, axes + 1);
    const Elements<double> normalized = grid.as<double>();
    PointSampler sampler(interpolation, padding, align_corners);
    std::vector<double> point(axes);
    for (int64_t point_index = 0; point_index < grid.size() / axes; ++point_index) {
      for (int64_t axis = 0; axis < axes; ++axis) {
        const double value =
            normalized[(point_index + 1) * axes - 1 - axis];  // the grid lists the last axis first
        point[axis] = grid.dtype() == DType::kDouble ? in_pixels(value, sizes[axis])
                                                     : in_pixels<float>(value, sizes[axis]);
      }
      sampler.move_to(point, sizes);
      spend_work(times(kWorkOfARead, sampler.tap_count(), channels + 1));
      const int64_t first = point_index / points * channels;
      for (int64_t plane = first; plane < first + channels; ++plane) {
        visit(plane * points + point_index % points, plane * pixels, sampler);
      }
    }
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    require_few_axes(x.rank() - 2);
    const Ints shape = c.output_shape(0);
    if (interpolation == Interpolation::kNearest) {
      const Tensor then_zero[] = {x.reshaped({x.size()}), Tensor::zeros(x.dtype(), {1})};
      Ints sources(affordable<int64_t>(element_count(shape)), x.size());
      for_each_output(x, c.input(1), [&](int64_t position, int64_t channel, const PointSampler& sampler) {
        if (const auto pixel = sampler.nearest_pixel()) sources[position] = channel + *pixel;
      });
      return c.set(0, take(concatenate(then_zero, 0), shape, sources));
    }
    const Elements<double> image = x.as<double>();
    std::vector<double> y(affordable<double>(element_count(shape)));
    for_each_output(x, c.input(1), [&](int64_t position, int64_t channel, const PointSampler& sampler) {
      y[position] = sampler.value_in(image.data() + channel);
    });
    c.set(0, std::move(y));
  }
};

struct AffineGrid {
  bool align_corners;

  static AffineGrid read(const Operands& op) { return {op.flag("align_corners")}; }

  void infer(Infer& c) const {
    const Shape theta = c.shape_or_unknown(0, 3);
    const std::optional<int64_t> stated_axes = theta[1].constant();
    if (stated_axes && *stated_axes >= 2 && *stated_axes <= 3) {
      c.set_shape(0, concatenate(concatenate({theta[0]}, unknown_shape(*stated_axes)), {*stated_axes}));
    }
    const Shape size = c.dims("size");
    const int64_t axes = std::ssize(size) - 2;
    require(axes == 2 || axes == 3, "'size' has {} values; it needs 4 or 5", size.size());
    unify(part_of(theta, 1, 3), {axes, axes + 1}, "the matrices of 'theta' and those that 'size' needs");
    Shape grid = {unify(theta[0], as_size(size[0]), "the batches of 'theta' and 'size'")};
    for (const Dim& extent : part_of(size, 2, axes + 2)) grid.push_back(as_size(extent));
    c.set_shape(0, concatenate(grid, {axes}));
  }

  double normalized(int64_t index, int64_t size) const {
    return align_corners ? 2.0 * index / std::max<int64_t>(size - 1, 1) - 1 : (2.0 * index + 1) / size - 1;
  }

  void eval(Eval& c) const {
    const Elements<double> theta = c.input(0).as<double>();
    const Ints shape = c.output_shape(0);
    const int64_t axes = shape.back();
    std::vector<double> grid(affordable<double>(element_count(shape)));
    Ints index(shape.size());
    for (double& value : grid) {
      const double* row = &theta[(index.front() * axes + index.back()) * (axes + 1)];
      value = row[axes];
      for (int64_t k = 0; k < axes; ++k) value += row[k] * normalized(index[axes - k], shape[axes - k]);
      next_index(index, shape);
    }
    c.set(0, std::move(grid));
  }
};

AxisMap affine_grid_axes(const AxisQuery& query) {
  if (query.position != 0) return {};
  return same_axis_unless(query.axis != 0 || !is_whole_axis(query, size_entry(query, "size", 0).value_or(0)),
                          query);
}

constexpr Operator kGridSampleOperators[] = {
    define<GridSample::read>("GridSample", batch_first<0, 1>),
    define<AffineGrid::read>("AffineGrid", affine_grid_axes),
};

}  // namespace

Operators grid_sample_operators() { return kGridSampleOperators; }

}  // namespace nnferry
