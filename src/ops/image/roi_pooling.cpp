// RoiAlign and MaxRoiPool: pooling inside regions of interest.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

int64_t checked_image(double index, int64_t batch) {
  require(index >= 0 && index < batch, "a region is in image {}, but the batch has {}", index, batch);
  return static_cast<int64_t>(index);
}

// Region coordinates are computed in single precision, because their rounding decides how many pixels or
// samples a bin has.
struct RoiAlign {
  enum class Mode { kAverage, kMax };
  enum class Coordinates { kHalfPixel, kOutputHalfPixel };

  // Linear interpolation along one axis. Outside the image, both weights are zero.
  struct Sample {
    int64_t pixels[2];
    double weights[2];
  };
  using Bin = std::vector<Sample>;

  static constexpr int64_t kMaxSamplesPerAxis = 1 << 16;

  Mode mode;
  bool half_pixel;
  int64_t height;
  int64_t width;
  int64_t sampling_ratio;
  float scale;

  static RoiAlign read(const Operands& op) {
    const auto coordinates =
        op.choice<Coordinates>("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"});
    return {op.choice<Mode>("mode", {"avg", "max"}),
            op.version() >= 16 && coordinates == Coordinates::kHalfPixel,
            op.integer("output_height"),
            op.integer("output_width"),
            op.integer("sampling_ratio"),
            static_cast<float>(op.real("spatial_scale"))};
  }

  void infer(Infer& c) const {
    require(sampling_ratio >= 0, "'sampling_ratio' is {}; it must not be negative", sampling_ratio);
    const Shape regions = c.shape_or_unknown(1, 2);
    unify(regions[1], 4, "the length of a region and its four coordinates");
    const Dim count =
        unify(regions[0], c.shape_or_unknown(2, 1)[0], "the numbers of regions and batch indices");
    c.set_shape(0, {count, c.shape_or_unknown(0, 4)[1], height, width});
  }

  static Sample sample_at(double coordinate, int64_t size) {
    if (!(coordinate >= -1 && coordinate <= size)) return {};
    coordinate = std::clamp<double>(coordinate, 0, size - 1);
    const auto below = static_cast<int64_t>(coordinate);
    return {{below, std::min(below + 1, size - 1)}, {1 - (coordinate - below), coordinate - below}};
  }

  std::vector<Bin> bins_along(float from, float to, int64_t count, int64_t size) const {
    const float shift = half_pixel ? 0.5F : 0;
    const float start = from * scale - shift;
    const float length = to * scale - shift - start;
    const float step = (half_pixel ? length : std::max(length, 1.0F)) / count;
    const float samples = sampling_ratio > 0 ? sampling_ratio : std::ceil(step);
    require(samples * count <= kMaxSamplesPerAxis, "a region from {} to {} needs more than {} samples", from,
            to, kMaxSamplesPerAxis);
    std::vector<Bin> bins(affordable<Bin>(count));
    for (int64_t bin = 0; bin < count; ++bin) {
      for (int64_t i = 0; i < samples; ++i) {
        bins[bin].push_back(sample_at(start + bin * step + (i + 0.5F) * step / samples, size));
      }
    }
    return bins;
  }

  // As in ONNX's conformance tests, mode "max" takes the largest weighted corner, not the largest
  // interpolated value.
  double pooled(const double* channel, int64_t stride, const Bin& rows, const Bin& columns) const {
    if (rows.empty() || columns.empty()) return 0;
    spend_work(times(rows.size(), columns.size()));
    double sum = 0;
    double largest = -std::numeric_limits<double>::infinity();
    for (const Sample& row : rows) {
      for (const Sample& column : columns) {
        for (int corner = 0; corner < 4; ++corner) {
          const double term = row.weights[corner / 2] * column.weights[corner % 2] *
                              channel[row.pixels[corner / 2] * stride + column.pixels[corner % 2]];
          sum += term;
          largest = std::max(largest, term);
        }
      }
    }
    return mode == Mode::kMax ? largest : sum / (rows.size() * columns.size());
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    const Elements<double> pixels = x.as<double>();
    const Elements<float> regions = c.input(1).as<float>();
    const Ints images = c.input(2).ints();
    std::vector<double> y(affordable<double>(element_count(c.output_shape(0))));
    auto next = y.begin();
    for (size_t region = 0; region < images.size() && !y.empty(); ++region) {
      const int64_t first = checked_image(images[region], x.dim(0)) * x.dim(1);
      require(x.size() > 0, "the image has no pixels");
      const float* box = &regions[region * 4];
      const std::vector<Bin> rows = bins_along(box[1], box[3], height, x.dim(2));
      const std::vector<Bin> columns = bins_along(box[0], box[2], width, x.dim(3));
      for (int64_t plane = first; plane < first + x.dim(1); ++plane) {
        const double* channel = &pixels[plane * x.dim(2) * x.dim(3)];
        for (const Bin& row : rows) {
          for (const Bin& column : columns) *next++ = pooled(channel, x.dim(3), row, column);
        }
      }
    }
    c.set(0, std::move(y));
  }
};

struct MaxRoiPool {
  struct Bin {
    int64_t begin;
    int64_t end;
  };

  Ints pooled_shape;
  float scale;

  static MaxRoiPool read(const Operands& op) {
    return {op.integers("pooled_shape"), static_cast<float>(op.real("spatial_scale"))};
  }

  void infer(Infer& c) const {
    require(pooled_shape.size() == 2, "'pooled_shape' is {}; it needs 2 values", to_string(pooled_shape));
    const Shape regions = c.shape_or_unknown(1, 2);
    unify(regions[1], 5, "the length of a region and its batch index with four coordinates");
    c.set_shape(0, {regions[0], c.shape_or_unknown(0, 4)[1], pooled_shape[0], pooled_shape[1]});
  }

  std::vector<Bin> bins_along(float from, float to, int64_t count, int64_t size) const {
    const float start = std::round(from * scale);
    const float length = std::round(to * scale) - start + 1;
    require(std::isfinite(length), "a region from {} to {} is not finite", from, to);
    const float step = std::max(length, 1.0F) / count;
    const auto inside = [&](float offset) {
      return static_cast<int64_t>(std::clamp<double>(start + offset, 0, size));
    };
    std::vector<Bin> bins;
    bins.reserve(affordable<Bin>(count));
    for (int64_t bin = 0; bin < count; ++bin) {
      bins.push_back({inside(std::floor(bin * step)), inside(std::ceil((bin + 1) * step))});
    }
    return bins;
  }

  static double pooled(const double* channel, int64_t stride, Bin rows, Bin columns) {
    if (rows.begin >= rows.end || columns.begin >= columns.end) return 0;
    spend_work(times(kWorkOfARead, rows.end - rows.begin, columns.end - columns.begin));
    double largest = -std::numeric_limits<double>::infinity();
    for (const double* row = channel + rows.begin * stride; row < channel + rows.end * stride;
         row += stride) {
      largest = std::max(largest, *std::max_element(row + columns.begin, row + columns.end));
    }
    return largest;
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    const Elements<double> pixels = x.as<double>();
    const Elements<float> regions = c.input(1).as<float>();
    std::vector<double> y(affordable<double>(element_count(c.output_shape(0))));
    auto next = y.begin();
    for (int64_t region = 0; region < c.input(1).dim(0) && !y.empty(); ++region) {
      const float* box = &regions[region * 5];
      const int64_t first = checked_image(box[0], x.dim(0)) * x.dim(1);
      const std::vector<Bin> rows = bins_along(box[2], box[4], pooled_shape[0], x.dim(2));
      const std::vector<Bin> columns = bins_along(box[1], box[3], pooled_shape[1], x.dim(3));
      for (int64_t plane = first; plane < first + x.dim(1); ++plane) {
        const double* channel = pixels.data() + plane * x.dim(2) * x.dim(3);
        for (const Bin row : rows) {
          for (const Bin column : columns) *next++ = pooled(channel, x.dim(3), row, column);
        }
      }
    }
    c.set(0, std::move(y));
  }
};

constexpr Operator kRoiPoolingOperators[] = {
    define<RoiAlign::read>("RoiAlign", batch_first<1, 2>),
    define<MaxRoiPool::read>("MaxRoiPool", batch_first<1>),
};

}  // namespace

Operators roi_pooling_operators() { return kRoiPoolingOperators; }

}  // namespace nnferry
