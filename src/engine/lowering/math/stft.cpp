// STFT of real signals.

#include <cmath>
#include <numbers>
#include <utility>

#include "engine/bind/stage_builder.h"
#include "runtime/steps/rowwise/fourier.h"

namespace nnferry::engine {
namespace {

constexpr int64_t kLargestOddFactor = 255;

Tensor roots_of_unity(int64_t length) {
  std::vector<double> parts;
  for (int64_t k = 0; k < length; ++k) {
    const double angle = -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length);
    parts.insert(parts.end(), {std::cos(angle), std::sin(angle)});
  }
  const int64_t count = std::ssize(parts);
  return Tensor::of({count}, std::move(parts));
}

OrDecline<Lowering> lower_stft(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const Value* window = op.node().input(2);
  const int64_t step = op.integer("frame_step");
  const int64_t stated_length = window ? 0 : op.integer("frame_length");
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    const Ints shape = stage.shape(x);
    const int64_t length = window ? stage.shape(window)[0] : stated_length;
    const bool is_real = shape.size() == 2 || shape[2] == 1;
    if (!is_real) return decline("complex signals are not supported");
    const kernels::Framing framing{shape[0], shape[1], stage.result_shape()[1],
                                   step,     length,   stage.result_shape()[2]};
    if (framing.odd_factor() > kLargestOddFactor)
      return decline("the frame length {} has an odd factor above {}", length, kLargestOddFactor);
    stage.add({.kernel = runtime::TransformFrames{framing},
               .reads = {stage.read(x), stage.read_if_given(window), stage.constant(roots_of_unity(length))},
               .writes = {stage.new_result()},
               .task_scratch = framing.scratch_doubles() * int64_t{sizeof(double)}});
    return kBound;
  };
  return window ? Lowering{{x, window}, bind} : Lowering{{x}, bind};
}

constexpr Rule kStftRules[] = {{"STFT", lower_stft}};

}  // namespace

Family stft_family() { return {kStftRules}; }

}  // namespace nnferry::engine
