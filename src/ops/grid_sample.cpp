// Reading an image between its pixels, at places that a tensor gives.
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "ops/conv.h"
#include "ops/movement.h"
#include "ops/operator.h"
#include "ops/product.h"
#include "ops/tracking.h"

namespace nnferry {
namespace {

enum class Interpolation { kLinear, kNearest, kCubic };
enum class Padding { kZeros, kBorder, kReflection };

double cubic_weight(double distance) {
  constexpr double kA = -0.75;
  if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
  return kA * (((distance - 5) * distance + 8) * distance - 4);
}

// The pixels of one channel that make up the value at a point, and their weights.
class Stencil {
 public:
  Stencil(Interpolation interpolation, Padding padding, bool align_corners)
      : interpolation_(interpolation), padding_(padding), align_corners_(align_corners) {}

  void move_to(std::span<const double> point, const Ints& sizes) {
    taps_.assign(1, {0, 1});
    for (size_t axis = 0; axis < sizes.size(); ++axis) add_axis(point[axis], sizes[axis]);
  }

  size_t tap_count() const { return taps_.size(); }

  double value_in(const double* channel) const {
    double sum = 0;
    for (const Tap& tap : taps_) sum += tap.weight * channel[tap.pixel];
    return sum;
  }

  std::optional<int64_t> nearest_pixel() const {
    return taps_.empty() ? std::nullopt : std::optional(taps_.front().pixel);
  }

 private:
  struct Tap {
    int64_t pixel;
    double weight;
  };

  // Where a whole coordinate lands after padding; nowhere if it reads a zero.
  std::optional<int64_t> landing(double coordinate, int64_t size) const {
    if (padding_ == Padding::kBorder) coordinate = std::min<double>(std::max(coordinate, 0.0), size - 1);
    if (padding_ == Padding::kReflection) {
      const double period = align_corners_ ? std::max<double>(2 * size - 2, 1) : 2 * size;
      coordinate = std::fmod(coordinate, period);
      if (coordinate < 0) coordinate += period;
      if (coordinate >= size) coordinate = period - coordinate - (align_corners_ ? 0 : 1);
    }
    if (coordinate >= 0 && coordinate < size) return static_cast<int64_t>(coordinate);
    return std::nullopt;
  }

  void add_axis(double coordinate, int64_t size) {
    std::swap(taps_, earlier_axes_);
    taps_.clear();
    const auto add = [&](double whole, double weight) {
      const std::optional<int64_t> index = landing(whole, size);
      if (!index) return;
      for (const Tap& tap : earlier_axes_) taps_.push_back({tap.pixel * size + *index, tap.weight * weight});
    };
    if (interpolation_ == Interpolation::kNearest || !std::isfinite(coordinate)) {
      return add(std::nearbyint(coordinate), 1);
    }
    const double below = std::floor(coordinate);
    const int reach = interpolation_ == Interpolation::kCubic ? 2 : 1;
    for (int step = 1 - reach; step <= reach; ++step) {
      const double distance = std::abs(coordinate - below - step);
      add(below + step, reach == 2 ? cubic_weight(distance) : 1 - distance);
    }
  }

  Interpolation interpolation_;
  Padding padding_;
  bool align_corners_;
  std::vector<Tap> taps_;
  std::vector<Tap> earlier_axes_;
};

Ints spatial_sizes(const Ints& shape) { return {shape.begin() + 2, shape.end()}; }

// A cubic stencil has 4^axes taps.
void require_few_axes(int64_t axes) {
  constexpr int64_t kMaxAxes = 8;
  if (axes > kMaxAxes) unsupported("{} spatial axes are above the limit of {}", axes, kMaxAxes);
}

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
    const Shape grid = c.input(1).shape ? c.shape(1, rank) : unknown_shape(rank);
    unify(grid.back(), rank - 2, "the grid's last axis and the number of spatial axes");
    const Dim batch = unify(x[0], grid[0], "the batches of the input and the grid");
    c.set_shape(0, concatenate({batch, x[1]}, part_of(grid, 1, rank - 1)));
  }

  // The grid's own precision decides which pixel is nearest to a point halfway between two.
  template <class Real>
  double in_pixels(Real normalized, int64_t size) const {
    return align_corners ? (normalized + 1) / 2 * (size - 1) : ((normalized + 1) * size - 1) / 2;
  }

  // Calls `visit(position in the output, start of the input's channel, stencil)`.
  template <class Visit>
  void for_each_output(const Tensor& x, const Tensor& grid, Visit visit) const {
    const Ints sizes = spatial_sizes(x.shape());
    const int64_t axes = std::ssize(sizes);
    const int64_t pixels = element_count(sizes);
    const int64_t channels = x.dim(1);
    const int64_t points = element_count(grid.shape(), 1, axes + 1);
    const Elements<double> normalized = grid.as<double>();
    Stencil stencil(interpolation, padding, align_corners);
    std::vector<double> point(axes);
    for (int64_t place = 0; place < grid.size() / axes; ++place) {
      for (int64_t axis = 0; axis < axes; ++axis) {
        const double value = normalized[(place + 1) * axes - 1 - axis];  // the grid lists the last axis first
        point[axis] = grid.dtype() == DType::kDouble ? in_pixels(value, sizes[axis])
                                                     : in_pixels<float>(value, sizes[axis]);
      }
      stencil.move_to(point, sizes);
      spend_work(times(kWorkOfARead, stencil.tap_count(), channels + 1));
      const int64_t first = place / points * channels;
      for (int64_t plane = first; plane < first + channels; ++plane) {
        visit(plane * points + place % points, plane * pixels, stencil);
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
      for_each_output(x, c.input(1), [&](int64_t position, int64_t channel, const Stencil& stencil) {
        if (const auto pixel = stencil.nearest_pixel()) sources[position] = channel + *pixel;
      });
      return c.set(0, take(concatenate(then_zero, 0), shape, sources));
    }
    const Elements<double> image = x.as<double>();
    std::vector<double> y(affordable<double>(element_count(shape)));
    for_each_output(x, c.input(1), [&](int64_t position, int64_t channel, const Stencil& stencil) {
      y[position] = stencil.value_in(image.data() + channel);
    });
    c.set(0, std::move(y));
  }
};

struct AffineGrid {
  bool align_corners;

  static AffineGrid read(const Operands& op) { return {op.flag("align_corners")}; }

  void infer(Infer& c) const {
    const Shape theta = c.input(0).shape ? c.shape(0, 3) : unknown_shape(3);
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

// A convolution whose every tap is moved by an offset and scaled by a mask.
struct DeformConv {
  enum Input { kX, kWeights, kOffset, kBias, kMask };

  Conv conv;
  int64_t offset_groups;

  static DeformConv read(const Operands& op) {
    const int64_t offset_groups = op.integer("offset_group");
    require(offset_groups > 0, "'offset_group' is {}; it must be positive", offset_groups);
    return {Conv::read(op), offset_groups};
  }

  void infer(Infer& c) const {
    Shape y = conv.output_shape(c, kX, kWeights, kBias);
    const int64_t channels = conv.window.input_shape(c, kX)[1].constant().value_or(0);
    require(channels % offset_groups == 0, "{} channels do not divide into {} offset groups", channels,
            offset_groups);
    c.set_shape(0, y);
    y[1] = product(shape_of(conv.window.kernel)) * offset_groups;
    if (c.has_input(kMask)) unify(c.shape(kMask), y, "the mask's shape and the one that it needs");
    y[1] *= conv.window.spatial_rank();
    unify(c.shape(kOffset), y, "the offsets' shape and the one that they need");
  }

  // What the window sees of one image, as [channels * taps, places].
  std::vector<double> unfolded(const Eval& c, int64_t image) const {
    const Tensor x = narrow(c.input(kX), 0, image, 1);
    const Elements<double> pixels = x.as<double>();
    const Elements<double> offsets = narrow(c.input(kOffset), 0, image, 1).as<double>();
    const Elements<double> mask =
        (c.has_input(kMask) ? narrow(c.input(kMask), 0, image, 1) : Tensor()).as<double>();
    const WindowAxes axes = conv.window.over(x.shape());
    const Ints sizes = spatial_sizes(x.shape());
    const Ints outputs = sizes_of(axes, &WindowAxis::output);
    const int64_t rank = std::ssize(axes);
    const int64_t area = element_count(sizes);
    const int64_t taps = element_count(conv.window.kernel);
    const int64_t places = element_count(outputs);
    const int64_t group_channels = x.dim(1) / offset_groups;

    std::vector<double> columns(affordable<double>(element_count(Ints{x.dim(1), taps, places})));
    Stencil stencil(Interpolation::kLinear, Padding::kZeros, false);
    std::vector<double> point(rank);
    Ints tap(rank);
    Ints place(rank);
    for (int64_t row = 0; row < offset_groups * taps; ++row) {
      const int64_t first = row / taps * group_channels;
      for (int64_t column = 0; column < places; ++column) {
        for (int64_t axis = 0; axis < rank; ++axis) {
          point[axis] =
              axes[axis].source(place[axis], tap[axis]) + offsets[(row * rank + axis) * places + column];
        }
        stencil.move_to(point, sizes);
        spend_work(times(kWorkOfARead, stencil.tap_count(), group_channels + 1));
        const double scale = mask.empty() ? 1 : mask[row * places + column];
        for (int64_t channel = first; channel < first + group_channels; ++channel) {
          columns[(channel * taps + row % taps) * places + column] =
              scale * stencil.value_in(pixels.data() + channel * area);
        }
        next_index(place, outputs);
      }
      next_index(tap, conv.window.kernel);
    }
    return columns;
  }

  void eval(Eval& c) const {
    require_few_axes(conv.window.spatial_rank());
    const Ints shape = c.output_shape(0);
    std::vector<double> y(affordable<double>(element_count(shape)));
    if (y.empty()) return c.set(0, std::move(y));
    const Elements<double> weights = c.input(kWeights).as<double>();
    const int64_t places = element_count(spatial_sizes(shape));
    const int64_t filters = shape[1] / conv.groups;
    const int64_t terms = std::ssize(weights) / shape[1];
    for (int64_t image = 0; image < shape[0]; ++image) {
      const std::vector<double> columns = unfolded(c, image);
      for (int64_t group = 0; group < conv.groups; ++group) {
        multiply_matrices(weights.data() + group * filters * terms, columns.data() + group * terms * places,
                          &y[(image * shape[1] + group * filters) * places], filters, terms, places);
      }
    }
    if (c.has_input(kBias)) {
      const Elements<double> bias = c.input(kBias).as<double>();
      for (size_t position = 0; position < y.size(); ++position)
        y[position] += bias[position / places % shape[1]];
    }
    c.set(0, std::move(y));
  }
};

constexpr Operator kOperators[] = {
    define<GridSample::read>("GridSample"),
    define<AffineGrid::read>("AffineGrid"),
    define<DeformConv::read>("DeformConv"),
};

}  // namespace

Operators grid_sample_operators() { return kOperators; }

}  // namespace nnferry
