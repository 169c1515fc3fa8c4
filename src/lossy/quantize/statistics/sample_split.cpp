#include "lossy/quantize/statistics/sample_split.h"

#include <numeric>
#include <random>
#include <set>

#include "base/interrupt.h"
#include "base/options.h"
#include "base/progress.h"
#include "base/text.h"
#include "verify/outputs/compare.h"

namespace nnferry::lossy::quant {
namespace {

constexpr size_t kLeastSamples = 10;
constexpr size_t kMostSamples = 1000;
constexpr size_t kHeldOutOfTen = 3;

// std::shuffle may differ between libraries, and the same input must give the same bytes.
std::vector<size_t> shuffled_indices(size_t count) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::mt19937_64 random;
  for (size_t left = count; left > 1; --left) std::swap(order[left - 1], order[random() % left]);
  return order;
}

size_t fingerprint(const Feeds& feeds) {
  size_t sum = 0;
  for (const auto& [name, datum] : feeds) {
    std::string parts = name;
    for (const Tensor& tensor : tensors_in(datum)) {
      parts += tensor.dtype() == DType::kString ? join(tensor.strings())
                                                : std::to_string(std::hash<std::string_view>()(tensor.raw()));
    }
    sum += std::hash<std::string>()(parts);
  }
  return sum;
}

}  // namespace

SampleSplit split_samples(const GivenSamples& samples) {
  SampleSplit split;
  // A copy of a calibration sample among the held-out ones would flatter the result.
  std::set<size_t> seen;
  Progress progress("reading samples", static_cast<int64_t>(std::min(samples.count, kMostSamples)));
  for (const size_t sample : shuffled_indices(samples.count)) {
    if (seen.size() == kMostSamples) break;
    poll_interrupt();
    const size_t position = seen.size();
    if (!seen.insert(fingerprint(samples.load(sample))).second) {
      ++split.repeats;
      continue;
    }
    const bool is_held_out = (position + 1) * kHeldOutOfTen / 10 > position * kHeldOutOfTen / 10;
    (is_held_out ? split.held_out : split.calibration).push_back(sample);
    progress.advance();
  }
  require(seen.size() >= kLeastSamples,
          "{} holds {}, too few to calibrate on some and measure the error on others; give at least {} real "
          "inputs, and better 100",
          Option::kInputs, counted(std::ssize(seen), split.repeats > 0 ? "different sample" : "sample"),
          kLeastSamples);
  return split;
}

}  // namespace nnferry::lossy::quant
