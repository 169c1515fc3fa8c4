#include "lossy/quantize/activation_grids.h"

#include <algorithm>
#include <cfloat>
#include <numeric>

#include "lossy/quantize/statistics/pooled_histogram.h"
#include "rewrite/stored_values.h"

namespace nnferry::lossy::quant {
namespace {

using Factors = std::vector<float>;

// A channel's factor is its peak to the first power, over the size of its weights to the second.
struct Powers {
  double of_peak;
  double of_weights;
};
constexpr Powers kPowers[] = {{0, 0}, {0.25, 0}, {0.5, 0}, {0.5, 0.5}, {0.75, 0}, {0.75, 0.25}, {0.9, 0}};
// A channel that the samples hardly use may still wake up.
constexpr float kLeastRelativePeak = 1.0F / 64;
constexpr double kLeastRelativeImportance = 1e-3;
// What is left of the weights' rounding error once it is compensated.
constexpr double kUncompensatedShare = 0.5;
// Below this, the integers of a bias could overflow.
constexpr float kLeastStep = 1e-12F;

// The samples cannot show how a channel's peak will be exceeded. So factors from one half of them are judged
// on the other half.
class GridChooser {
 public:
  GridChooser(const ScaleGroup& group, const CalibrationJob& job, const Statistics& statistics)
      : group_(group),
        job_(job),
        statistics_(statistics),
        channels_(job.activations[group.activations.front()].channels) {
    std::ranges::copy_if(group.activations, std::back_inserter(observed_),
                         [&](size_t index) { return statistics.histograms[index].has_value(); });
    weigh_channels();
    for (const size_t fold : {0, 1}) peaks_[fold] = relative_peaks(fold);
  }

  Factors run(std::span<ActivationGrid> grids) const {
    Factors peaks(channels_);
    std::ranges::transform(peaks_[0], peaks_[1], peaks.begin(),
                           [](float a, float b) { return std::max(a, b); });
    Factors best;
    double least_error = INFINITY;
    const bool may_scale = group_.method != ScaleGroup::Method::kNone;
    for (const Powers& powers : std::span(kPowers).first(may_scale ? std::size(kPowers) : 1)) {
      const Factors factors = factors_for(peaks, powers);
      const std::array crossed = {factors_for(peaks_[1], powers), factors_for(peaks_[0], powers)};
      double error = may_scale ? kUncompensatedShare * weight_error(factors) : 0;
      std::vector<Range> ranges;
      for (const size_t index : observed_) {
        const PooledHistogram::Choice choice = pooled(index, crossed).best_range(job_.scheme.is_symmetric);
        ranges.push_back(choice.range);
        error += choice.error;
      }
      if (&powers != kPowers && !(error < least_error)) continue;
      least_error = error;
      best = &powers == kPowers ? Factors() : factors;
      for (size_t position = 0; position < ranges.size(); ++position)
        grids[observed_[position]] = grid_over(ranges[position], job_.activations[observed_[position]]);
    }
    for (const size_t index : group_.activations)
      grids[index] = grids[job_.activations[index].leader.value_or(index)];
    return best;
  }

 private:
  struct Reader {
    const Layer& layer;
    Elements<float> matrix;
    std::vector<double> mean_squares;  // of each channel of its input
    double share;                      // makes the mean importance that it gives the channels 1
  };

  // An error in a channel costs as much as the squares of the weights that multiply it.
  void weigh_channels() {
    importance_.assign(channels_, kLeastRelativeImportance);
    for (const size_t index : group_.readers) {
      const Layer& layer = job_.layers[index];
      Reader reader = {layer, layer.matrix(), statistics_.moments[index]->mean_squares_of_channels()};
      std::vector<double> squares(channels_);
      for_each_weight(reader, [&](int64_t /*filter*/, int64_t channel, float weight) {
        squares[channel] += weight * weight;
      });
      reader.share = static_cast<double>(channels_) /
                     std::max(std::accumulate(squares.begin(), squares.end(), 0.0), DBL_MIN);
      for (int64_t channel = 0; channel < channels_; ++channel)
        importance_[channel] += squares[channel] * reader.share;
      readers_.push_back(std::move(reader));
    }
    const auto has_other_users = [&](size_t index) {
      const Activation& activation = job_.activations[index];
      return !activation.integer_uses.empty() ||
             (activation.writer && activation.readers.size() < activation.value->uses().size());
    };
    if (readers_.empty() || std::ranges::any_of(observed_, has_other_users)) {
      for (double& importance : importance_) importance += 1;
    }
  }

  template <class Visit>
  static void for_each_weight(const Reader& reader, const Visit& visit) {
    const Layer& layer = reader.layer;
    const float* weight = reader.matrix.data();
    for (int64_t filter = 0; filter < layer.filters; ++filter) {
      const int64_t first = layer.channel_of(filter, 0);
      for (int64_t channel = first; channel < first + layer.channels; ++channel) {
        for (int64_t tap = 0; tap < layer.taps; ++tap) visit(filter, channel, *weight++);
      }
    }
  }

  Factors relative_peaks(size_t fold) const {
    Factors peaks(channels_, kLeastRelativePeak);
    for (const size_t index : observed_) {
      const Folds& folds = *statistics_.histograms[index];
      Factors own(channels_);
      for (int64_t channel = 0; channel < channels_; ++channel)
        own[channel] = std::min(folds[fold].range_of(channel).peak(), group_.ceiling);
      const float highest = std::max(std::ranges::max(own), FLT_MIN);
      for (int64_t channel = 0; channel < channels_; ++channel)
        peaks[channel] = std::max(peaks[channel], own[channel] / highest);
    }
    return peaks;
  }

  Factors factors_for(const Factors& peaks, const Powers& powers) const {
    Factors factors(channels_);
    for (int64_t channel = 0; channel < channels_; ++channel) {
      factors[channel] = static_cast<float>(std::pow(peaks[channel], powers.of_peak) /
                                            std::pow(importance_[channel], powers.of_weights / 2));
    }
    const float highest = std::ranges::max(factors);
    for (int64_t channel = 0; channel < channels_; ++channel) {
      // No channel may be widened past a Clip's bound, which would then cut it.
      factors[channel] =
          std::max(factors[channel] / highest, std::isfinite(group_.ceiling) ? peaks[channel] : 0);
    }
    return factors;
  }

  // A filter's step follows its largest weight, and each weight's error is multiplied by its input.
  double weight_error(const Factors& factors) const {
    double error = 0;
    for (const Reader& reader : readers_) {
      std::vector<float> largest(reader.layer.filters);
      for_each_weight(reader, [&](int64_t filter, int64_t channel, float weight) {
        largest[filter] = std::max(largest[filter], std::abs(weight) * factors[channel]);
      });
      std::vector<double> inputs(reader.layer.groups);
      for (int64_t channel = 0; channel < channels_; ++channel)
        inputs[channel / reader.layer.channels] +=
            reader.mean_squares[channel] / (factors[channel] * factors[channel]);
      for (int64_t filter = 0; filter < reader.layer.filters; ++filter) {
        const double step = largest[filter] / INT8_MAX;
        error += reader.share * step * step / 12 * inputs[filter / reader.layer.filters_per_group()];
      }
    }
    return error;
  }

  PooledHistogram pooled(size_t index, const std::array<Factors, 2>& factors) const {
    const Activation& activation = job_.activations[index];
    const Folds& folds = *statistics_.histograms[index];
    const double rows = std::max(folds[0].rows() + folds[1].rows(), 1.0);
    const float highest = std::min(activation.highest_relevant, clip_bound(activation));
    PooledHistogram histogram;
    for (const size_t fold : {0, 1}) {
      for (int64_t channel = 0; channel < channels_; ++channel) {
        const float factor = factors[fold][channel];
        const double weight = importance_[channel] * factor * factor / rows;
        const float lowest = lowest_relevant(activation, channel);
        folds[fold].for_each_bin(channel, [&](float value, double count) {
          histogram.add(std::clamp(std::clamp(value, lowest, highest) / factor, -FLT_MAX, FLT_MAX),
                        count * weight);
        });
      }
    }
    return histogram;
  }

  float lowest_relevant(const Activation& activation, int64_t channel) const {
    if (!activation.rectified_with) return activation.lowest_relevant;
    const Folds& addend = *statistics_.histograms[*activation.rectified_with];
    return -std::max(addend[0].range_of(channel).high, addend[1].range_of(channel).high);
  }

  static float clip_bound(const Activation& activation) {
    const Node* node = activation.value->producer();
    const bool clips = node != nullptr && node->is("Clip") && is_rectifier(*node);
    return clips ? stored_constant(node->input(2))->item<float>() : INFINITY;
  }

  ActivationGrid grid_over(Range range, const Activation& activation) const {
    range.high = std::min(range.high, clip_bound(activation));
    const Scheme& scheme = job_.scheme;
    const float step = std::max(step_of(range, scheme.is_symmetric), kLeastStep);
    if (scheme.is_symmetric) return {step, 0};
    const auto steps_below_zero = static_cast<int>(std::lround(-range.low / step));
    return {step, steps_below_zero + (scheme.activation_type == DType::kInt8 ? INT8_MIN : 0)};
  }

  const ScaleGroup& group_;
  const CalibrationJob& job_;
  const Statistics& statistics_;
  int64_t channels_;
  std::vector<size_t> observed_;
  std::vector<Reader> readers_;
  std::vector<double> importance_;
  std::array<Factors, 2> peaks_;  // of each fold, relative to the highest
};

}  // namespace

std::vector<float> choose_grids(const ScaleGroup& group, const CalibrationJob& job,
                                const Statistics& statistics, std::span<ActivationGrid> grids) {
  return GridChooser(group, job, statistics).run(grids);
}

}  // namespace nnferry::lossy::quant
