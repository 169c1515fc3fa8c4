// LRN, composed of element-wise formulas and a filter along the channels.

#include <algorithm>

#include "engine/bind/stage_builder.h"
#include "engine/lowering/axis_extent.h"
#include "runtime/steps/elementwise/formula.h"

namespace nnferry::engine {
namespace {

using runtime::Slot;

// x * exp(-beta * log(bias + a filter of the squares)), in the layout that gives the filter long rows.
OrDecline<Lowering> lower_lrn(const Operands& op, const Context& /*context*/) {
  using enum kernels::Formula::Op;
  const Value* x = op.node().input(0);
  const int64_t size = op.integer("size");
  const auto weight = static_cast<float>(op.real("alpha") / static_cast<double>(size));
  const auto bias = static_cast<float>(op.real("bias"));
  const auto beta = static_cast<float>(op.real("beta"));
  constexpr int64_t kMaxSize = 64;
  if (size > kMaxSize) return decline("'size' is {}, more than {}", size, kMaxSize);
  if (!(weight > 0 && bias > 0 && beta > 0))
    return decline("'alpha', 'beta' and 'bias' are not all positive");
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    const Ints& shape = stage.shape(x);
    if (shape[1] * size > kMaxFilterLength)
      return decline("{} channels are too many for a size of {}", shape[1], size);
    const int64_t count = element_count(shape);
    kernels::AxisFilter filter = {shape[1]};
    for (int64_t channel = 0; channel < shape[1]; ++channel) {
      const int64_t first = std::ssize(filter.taps);
      const int64_t end = std::min(channel + size / 2 + 1, shape[1]);
      for (int64_t tap = std::max<int64_t>(channel - (size - 1) / 2, 0); tap < end; ++tap)
        filter.taps.push_back({tap, weight});
      filter.taps_of_output.push_back({first, std::ssize(filter.taps)});
    }
    const kernels::Formula::Input dense = {kernels::View::dense(count)};
    const kernels::Formula square = {{dense}, {{kMultiply}}};
    const kernels::Formula divide = {{dense, dense},
                                     {{.op = kShift, .a = 1, .alpha = bias},
                                      {kLog, 2},
                                      {.op = kScale, .a = 3, .alpha = -beta},
                                      {kExp, 4},
                                      {kMultiply, 0, 5}}};
    const Slot input = stage.read(x);
    const Slot squares = stage.scratch(count);
    const Slot sums = stage.scratch(count);
    stage.add({runtime::Evaluate{square, count}, {input}, {squares}});
    stage.add(
        {runtime::FilterAxis{filter, *extent_of(shape, iota(std::ssize(shape)), {1})}, {squares}, {sums}});
    stage.add({runtime::Evaluate{divide, count}, {input, sums}, {stage.new_result()}});
    return kBound;
  };
  return Lowering{{x}, bind};
}

constexpr Rule kLrnRules[] = {{"LRN", lower_lrn}};

}  // namespace

Family lrn_family() { return {kLrnRules}; }

}  // namespace nnferry::engine
