// GridSample with bilinear interpolation.

#include "runtime/steps/image/grid_sample.h"
#include "engine/bind/stage_builder.h"

namespace nnferry::engine {
namespace {

OrDecline<Lowering> lower_grid_sample(const Operands& op, const Context& /*context*/) {
  const bool is_linear = op.text("mode") == (op.version() < 20 ? "bilinear" : "linear");
  const bool repeats_border = op.text("padding_mode") == "border";
  if (!is_linear) return decline("mode '{}' is not supported", op.text("mode"));
  if (!repeats_border && op.text("padding_mode") != "zeros")
    return decline("padding_mode '{}' is not supported", op.text("padding_mode"));
  const bool align_corners = op.flag("align_corners");
  const Value* x = op.node().input(0);
  const Value* grid = op.node().input(1);
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    const Ints shape = stage.shape(x);
    if (shape.size() != 4) return decline("an input of rank {} is not supported", std::ssize(shape));
    const int64_t points = element_count(stage.shape(grid), 1, 3);
    stage.add({.kernel = runtime::SampleGrid{{shape[0], shape[1], shape[2], shape[3], points, align_corners,
                                              repeats_border}},
               .reads = {stage.read(x), stage.read(grid)},
               .writes = {stage.new_result()}});
    return kBound;
  };
  return Lowering{{x, grid}, bind};
}

constexpr Rule kGridSampleRules[] = {{"GridSample", lower_grid_sample}};

}  // namespace

Family grid_sample_family() { return {kGridSampleRules}; }

}  // namespace nnferry::engine
