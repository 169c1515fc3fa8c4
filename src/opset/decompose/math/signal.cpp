// DFT and STFT as products with a constant basis, the window functions, and MelWeightMatrix.

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "ops/tensor/movement.h"
#include "opset/rules.h"
#include "opset/shared/axes.h"

namespace nnferry::opset {
namespace {

constexpr double kFullTurn = 2 * std::numbers::pi;

std::vector<double> table_of(const Ints& shape) {
  constexpr int64_t kMaxElements = int64_t{1} << 26;
  if (element_count(shape) > kMaxElements)
    unsupported("it would need a constant of shape {}", to_string(shape));
  return std::vector<double>(element_count(shape));
}

DType working_type(DType type) { return type == DType::kDouble ? type : DType::kFloat; }

// Exact at multiples of a quarter turn, where sin and cos would leave rounding errors.
std::complex<double> root_of_unity(int64_t power, int64_t order) {
  constexpr std::complex<double> kQuarters[] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
  power %= order;
  if (4 * power % order == 0) return kQuarters[4 * power / order];
  return std::polar(1.0, kFullTurn * static_cast<double>(power) / static_cast<double>(order));
}

struct Transform {
  int64_t length;
  bool inverse;
  bool onesided;

  bool gives_real() const { return inverse && onesided; }
  int64_t samples_used() const { return gives_real() ? length / 2 + 1 : length; }
  int64_t results() const { return onesided && !inverse ? length / 2 + 1 : length; }
  int64_t result_parts() const { return gives_real() ? 1 : 2; }

  std::complex<double> factor(int64_t sample, int64_t result) const {
    const std::complex<double> root = root_of_unity(sample * result, length);
    if (!inverse) return std::conj(root);
    const bool stands_for_its_mirror = onesided && sample > 0 && 2 * sample < length;
    return root * ((stands_for_its_mirror ? 2 : 1) / static_cast<double>(length));
  }

  // The transform as a real matrix of shape [samples * parts, results * parts], where the parts are the real
  // and imaginary ones.
  std::vector<double> basis(int64_t samples, int64_t parts) const {
    std::vector<double> table = table_of({samples, parts, results(), result_parts()});
    auto entry = table.begin();
    for (int64_t row = 0; row < samples * parts; ++row) {
      const std::complex<double> unit = row % parts == 0 ? std::complex(1.0, 0.0) : std::complex(0.0, 1.0);
      for (int64_t result = 0; result < results(); ++result) {
        const std::complex<double> share = unit * factor(row / parts, result);
        *entry++ = share.real();
        if (!gives_real()) *entry++ = share.imag();
      }
    }
    return table;
  }
};

Values dft(Rewrite& r) {
  const Term x = r.input(0);
  const int64_t axis = r.integer("axis", -2);
  const int64_t size = x.fixed_size(axis);
  const int64_t parts = x.fixed_size(-1);
  Transform transform = {size, r.flag("inverse"), r.flag("onesided")};
  transform.length = r.integer("dft_length", transform.gives_real() ? 2 * (size - 1) : size);
  const int64_t samples = std::min(size, transform.samples_used());
  if (samples <= 0) unsupported("the signal is empty");

  const DType type = working_type(x.dtype());
  const Tensor basis = Tensor::of({samples * parts, transform.results() * transform.result_parts()},
                                  transform.basis(samples, parts));
  const Term signals = move_axis(x.cast(type).slice(axis, 0, samples), axis, -2);
  const int64_t others = x.rank() - 2;
  const Term flat =
      with_last_sizes(signals, others, {samples * parts}).apply("MatMul", {r.constant(basis.cast(type))});
  const Term spectra = with_last_sizes(flat, others, {transform.results(), transform.result_parts()});
  return {move_axis(spectra, -2, axis).cast(x.dtype())};
}

int64_t frame_length(Rewrite& r) {
  if (r.has("frame_length") && (r.is_known("frame_length") || !r.has("window")))
    return r.integer("frame_length");
  return r.has("window") ? r.input("window").fixed_size(0) : r.input(0).fixed_size(1);
}

Values stft(Rewrite& r) {
  const Term given = r.input(0);
  const DType type = working_type(given.dtype());
  const Term signal = given.rank() == 2 ? given.unsqueeze({1}) : given.transpose({0, 2, 1});
  const int64_t parts = signal.fixed_size(1);
  const std::optional<Term> window = r.optional_input("window");
  const int64_t length = frame_length(r);
  const Transform transform = {length, false, r.flag("onesided")};
  const int64_t channels = 2 * transform.results();

  std::vector<double> basis = transform.basis(length, parts);
  if (window && r.is_known("window")) {
    const std::vector<double> weights = r.reals("window");
    for (size_t i = 0; i < basis.size(); ++i) basis[i] *= weights[i / (parts * channels)];
  }
  const Tensor table = Tensor::of({length, parts, channels}, std::move(basis)).cast(type);
  Term filters = r.term(r.constant(transpose(table, {2, 1, 0})));
  if (window && !r.is_known("window")) filters = filters * window->cast(type);

  const Term frames = signal.cast(type).apply(
      "Conv", {filters}, {{"kernel_shape", Ints{length}}, {"strides", Ints{r.integer("frame_step")}}});
  return {frames.transpose({0, 2, 1}).reshape({0, 0, transform.results(), 2}).cast(given.dtype())};
}

// w[n] = a0 - a1 cos(2 pi n / N) + a2 cos(4 pi n / N)
Values cosine_window(Rewrite& r, double a0, double a1, double a2 = 0) {
  const DType result = dtype_from_code(r.integer("output_datatype"));
  const Term size = r.input(0).reshape({}).cast(working_type(result));
  const Term n = size.like(0).apply("Range", {size, size.like(1)});
  const Term angle = n * (kFullTurn / (r.flag("periodic") ? size : size - 1));
  const Term window = a0 - a1 * angle.apply("Cos");
  return {(a2 == 0 ? window : window + a2 * (angle * 2).apply("Cos")).cast(result)};
}

Values blackman_window(Rewrite& r) { return cosine_window(r, 0.42, 0.5, 0.08); }
Values hamming_window(Rewrite& r) { return cosine_window(r, r.real("alpha"), r.real("beta")); }
Values hann_window(Rewrite& r) { return cosine_window(r, 0.5, 0.5); }

// Each band is a triangle over three neighbouring points, which are evenly spaced on the mel scale.
Values mel_weight_matrix(Rewrite& r) {
  const int64_t bands = r.integer("num_mel_bins");
  const int64_t bins = r.integer("dft_length") / 2 + 1;
  const double bins_per_hertz = (r.real("dft_length") + 1) / r.real("sample_rate");
  const auto mel = [&](std::string_view edge) { return 2595 * std::log10(1 + r.real(edge) / 700); };
  const double lowest = mel("lower_edge_hertz");
  const double spacing = (mel("upper_edge_hertz") - lowest) / static_cast<double>(bands + 2);
  const auto point = [&](int64_t index) {
    const double hertz = 700 * (std::pow(10, (lowest + static_cast<double>(index) * spacing) / 2595) - 1);
    return std::floor(hertz * bins_per_hertz);
  };

  std::vector<double> weights = table_of({bins, bands});
  for (int64_t band = 0; band < bands; ++band) {
    const double left = point(band);
    const double peak = point(band + 1);
    const double right = point(band + 2);
    require(left >= 0 && left <= right && right < static_cast<double>(bins),
            "the edges must ascend from 0 to at most half the sample rate");
    for (auto bin = static_cast<int64_t>(left); bin <= static_cast<int64_t>(right); ++bin) {
      const auto at = static_cast<double>(bin);
      const double slope = at < peak ? (at - left) / (peak - left) : (right - at) / (right - peak);
      weights[bin * bands + band] = at == peak ? 1 : slope;
    }
  }
  const DType type = dtype_from_code(r.integer("output_datatype"));
  return {r.constant(Tensor::of({bins, bands}, std::move(weights)).cast(type))};
}

constexpr Decomposition kSignalDecompositions[] = {
    {"BlackmanWindow", blackman_window},    {"DFT", dft},
    {"HammingWindow", hamming_window},      {"HannWindow", hann_window},
    {"MelWeightMatrix", mel_weight_matrix}, {"STFT", stft},
};

}  // namespace

Decompositions signal_decompositions() { return kSignalDecompositions; }

}  // namespace nnferry::opset
