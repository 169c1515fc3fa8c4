// Signal processing: DFT, STFT, the cosine windows and MelWeightMatrix.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/core/rows.h"
#include "ops/core/symbolic_elements.h"
#include "ops/signal/fourier.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

// The last axis of a signal has size 1 for real numbers and 2 for complex ones.
void check_parts(const Dim& parts) {
  require(equal(parts, 1) != Truth::kNo || equal(parts, 2) != Truth::kNo,
          "the last axis must have size 1 (real) or 2 (complex), but has {}", parts.text());
}

std::vector<Complex> samples_of(const Tensor& signal, int64_t parts) {
  const Elements<double> values = signal.as<double>();
  std::vector<Complex> samples(signal.size() / parts);
  for (size_t i = 0; i < samples.size(); ++i)
    samples[i] = parts == 2 ? Complex(values[2 * i], values[2 * i + 1]) : Complex(values[i]);
  return samples;
}

// The number of bins in a one-sided spectrum. The other bins of a real signal are their conjugates.
Dim distinct_bins(const Dim& length) { return floor_div(length, 2) + 1; }

Dim positive_size(const Dim& value, std::string_view name) {
  require(less(0, value) != Truth::kNo, "'{}' is {}, but must be positive", name, value.text());
  return as_size(value);
}

struct Dft {
  std::optional<int64_t> axis;  // absent if only known at run time
  Dim length;
  bool inverse;
  bool onesided;

  static Dft read(const Operands& op) {
    Dft dft = {.inverse = op.flag("inverse"), .onesided = op.flag("onesided")};
    require(op.rank(0) >= 2, "the input must have at least 2 axes, but has {}", op.rank(0));
    if (op.run_time("axis")) return dft;
    dft.axis = normalize_axis(op.integer("axis", -2), op.rank(0));
    require(*dft.axis < op.rank(0) - 1, "'axis' must not be the last, which holds the parts of each number");
    const Dim& size = op.shape(0)[*dft.axis];
    const Dim implied = dft.gives_real() ? 2 * (size - 1) : size;
    dft.length = positive_size(op.has("dft_length") ? op.dim("dft_length") : implied, "dft_length");
    return dft;
  }

  bool gives_real() const { return onesided && inverse; }

  void infer(Infer& c) const {
    const Dim& parts = c.shape(0).back();
    check_parts(parts);
    require(!onesided || equal(parts, inverse ? 2 : 1) != Truth::kNo, "a one-sided {} input",
            inverse ? "inverse transform needs complex" : "transform needs real");
    Shape shape = axis ? c.shape(0) : unknown_shape(c.rank(0));
    if (axis) shape[*axis] = onesided && !inverse ? distinct_bins(length) : length;
    shape.back() = gives_real() ? 1 : 2;
    c.set_shape(0, std::move(shape));
  }

  void transform(const FourierTransform& fourier, std::vector<Complex>& row) const {
    if (!inverse) return fourier.forward(row);
    for (size_t bin = row.size() / 2 + 1; onesided && bin < row.size(); ++bin)
      row[bin] = std::conj(row[row.size() - bin]);
    fourier.inverse(row);
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    const Ints shape = c.output_shape(0);
    std::vector<double> result(affordable<double>(element_count(shape)));
    if (result.empty()) return c.set(0, std::move(result));
    const int64_t count = length.constant().value();
    const FourierTransform fourier(count);
    const std::vector<Complex> samples = samples_of(x, x.dim(-1));
    const Rows from(Ints(x.shape().begin(), x.shape().end() - 1), *axis);
    const Rows to(Ints(shape.begin(), shape.end() - 1), *axis);
    for (int64_t row = 0; row < from.count(); ++row) {
      std::vector<Complex> values(affordable<Complex>(count));
      for (int64_t i = 0; i < std::min(count, from.length); ++i) values[i] = samples[from.position(row, i)];
      transform(fourier, values);
      for (int64_t i = 0; i < to.length; ++i) {
        double* parts = &result[to.position(row, i) * shape.back()];
        parts[0] = values[i].real();
        if (!gives_real()) parts[1] = values[i].imag();
      }
    }
    c.set(0, std::move(result));
  }
};

struct Stft {
  static constexpr size_t kWindow = 2;
  Dim step;
  Dim length;
  bool onesided;

  static Stft read(const Operands& op) {
    // Exporters also write a real signal without its last axis.
    if (op.rank(0) != 2) check_parts(op.shape(0, 3).back());
    Dim length = op.has("window") ? op.shape(kWindow, 1)[0] : op.shape(0)[1];
    if (op.has("frame_length")) {
      const Dim stated = as_size(op.dim("frame_length"));
      length = op.has("window") ? unify(stated, length, "'frame_length' and the window's length") : stated;
    }
    return {positive_size(op.dim("frame_step"), "frame_step"), positive_size(length, "frame_length"),
            op.flag("onesided")};
  }

  void infer(Infer& c) const {
    const Shape& signal = c.shape(0);
    require(less_equal(length, signal[1]) != Truth::kNo, "a frame of {} samples exceeds the signal's {}",
            length.text(), signal[1].text());
    const Dim frames = floor_div(signal[1] - length, step) + 1;
    c.set_shape(0, {signal[0], frames, onesided ? distinct_bins(length) : length, 2});
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    const Ints shape = c.output_shape(0);
    const int64_t count = length.constant().value();
    const FourierTransform fourier(count);
    const std::vector<Complex> samples = samples_of(x, x.rank() == 3 ? x.dim(2) : 1);
    const std::vector<double> window = c.has_input(kWindow)
                                           ? c.input(kWindow).as<double>().copy()
                                           : std::vector<double>(affordable<double>(count), 1);
    std::vector<Complex> values(affordable<Complex>(count));
    std::vector<double> result;
    result.reserve(affordable<double>(element_count(shape)));
    for (int64_t frame = 0; frame < shape[0] * shape[1]; ++frame) {
      const int64_t first = frame / shape[1] * x.dim(1) + frame % shape[1] * step.constant().value();
      for (int64_t i = 0; i < count; ++i) values[i] = samples[first + i] * window[i];
      fourier.forward(values);
      for (const Complex& bin : std::span(values).first(shape[2]))
        result.insert(result.end(), {bin.real(), bin.imag()});
    }
    c.set(0, std::move(result));
  }
};

DType numeric_output_type(const Operands& op) {
  const DType type = dtype_from_code(op.integer("output_datatype"));
  require(is_float(type) || is_integer(type), "'output_datatype' is {}, but must be a real type",
          name_of(type));
  return type;
}

// w[n] = a0 - a1 cos(2 pi n / N) + a2 cos(4 pi n / N)
struct CosineWindow {
  std::array<double, 3> a;
  bool periodic;

  static CosineWindow hann(const Operands& op) { return {{0.5, 0.5, 0}, op.flag("periodic")}; }
  static CosineWindow blackman(const Operands& op) { return {{0.42, 0.5, 0.08}, op.flag("periodic")}; }
  // The coefficients are fixed, and slightly different, before version 29.
  static CosineWindow hamming(const Operands& op) {
    return {{op.real("alpha", 25.0 / 46), op.real("beta", 21.0 / 46), 0}, op.flag("periodic")};
  }

  static void infer(Infer& c) {
    c.set_dtype(0, numeric_output_type(c));
    c.set_shape(0, {as_size(c.dim("size"))});
  }

  void eval(Eval& c) const {
    std::vector<double> values(affordable<double>(c.output_shape(0).front()));
    const double period = static_cast<double>(values.size()) - (periodic ? 0 : 1);
    for (size_t n = 0; n < values.size(); ++n) {
      const double angle = 2 * std::numbers::pi * static_cast<double>(n) / period;
      values[n] = a[0] - a[1] * std::cos(angle) + a[2] * std::cos(2 * angle);
    }
    c.set(0, std::move(values));
  }
};

double mel_of(double hertz) { return 2595 * std::log10(1 + hertz / 700); }
double hertz_of(double mel) { return 700 * (std::pow(10, mel / 2595) - 1); }

struct MelWeightMatrix {
  static MelWeightMatrix read(const Operands&) { return {}; }

  static void infer(Infer& c) {
    c.set_dtype(0, numeric_output_type(c));
    c.set_shape(
        0, {distinct_bins(positive_size(c.dim("dft_length"), "dft_length")), as_size(c.dim("num_mel_bins"))});
  }

  // The corners of the triangular filters: spectrum bins at equal steps on the mel scale. As in ONNX's
  // reference implementation, the last is one step below the upper edge.
  static Ints corners(const Eval& c, int64_t count, int64_t bins) {
    const double bins_per_hertz = (c.input(1).item<double>() + 1) / c.input(2).item<double>();
    const auto lower = c.input(3).item<double>();
    const auto upper = c.input(4).item<double>();
    require(bins_per_hertz > 0 && lower >= 0 && lower <= upper &&
                upper * bins_per_hertz < static_cast<double>(bins),
            "the edges are {} and {} Hz, but must ascend from 0 to at most half the sample rate", lower,
            upper);
    const double step = (mel_of(upper) - mel_of(lower)) / static_cast<double>(count);
    Ints result(affordable<int64_t>(count));
    for (int64_t i = 0; i < count; ++i) {
      const double hertz = hertz_of(mel_of(lower) + static_cast<double>(i) * step);
      result[i] = std::min(static_cast<int64_t>(hertz * bins_per_hertz), bins - 1);
    }
    return result;
  }

  static void eval(Eval& c) {
    const Ints shape = c.output_shape(0);
    const int64_t bands = shape[1];
    std::vector<double> weights(affordable<double>(element_count(shape)));
    const Ints corner = corners(c, bands + 2, shape[0]);
    for (int64_t band = 0; band < bands; ++band) {
      const int64_t peak = corner[band + 1];
      for (int64_t bin = corner[band]; bin <= corner[band + 2]; ++bin) {
        const int64_t foot = corner[bin < peak ? band : band + 2];
        weights[bin * bands + band] =
            bin == peak ? 1 : std::abs(static_cast<double>(bin - foot) / static_cast<double>(peak - foot));
      }
    }
    c.set(0, std::move(weights));
  }
};

// The last axis holds the real and imaginary parts.
AxisMap dft_axes(const AxisQuery& query) {
  const Operands& op = query.op;
  return same_axis_unless(query.from_end() == -1 || query.axis == stated_axis(op, op.integer("axis", -2)),
                          query);
}

constexpr Operator kSignalOperators[] = {
    define<Dft::read>("DFT", dft_axes),
    define<Stft::read>("STFT", batch_first<0>),
    define<CosineWindow::hann>("HannWindow"),
    define<CosineWindow::hamming>("HammingWindow"),
    define<CosineWindow::blackman>("BlackmanWindow"),
    define<MelWeightMatrix::read>("MelWeightMatrix"),
};

}  // namespace

Operators signal_operators() { return kSignalOperators; }

}  // namespace nnferry
