// GroupNormalization and InstanceNormalization.

#include "engine/bind/stage_builder.h"
#include "runtime/steps/rowwise/reduce.h"

namespace nnferry::engine {
namespace {

OrDecline<Lowering> lower_group_normalization(const Operands& op, const Context& /*context*/) {
  using runtime::NormalizeGroups;
  const std::vector<const Value*> inputs(op.node().inputs().begin(), op.node().inputs().end());
  const int64_t groups = op.integer("num_groups", 0);
  const auto bind = [=, epsilon = op.real("epsilon")](StageBuilder& stage) -> BindResult {
    const Ints& shape = stage.result_shape();
    if (shape.size() < 3) return decline("an input of rank {} is not supported", std::ssize(shape));
    const int64_t channels = shape[1];
    const NormalizeGroups kernel = {.input = {shape[0], element_count(shape, 2, std::ssize(shape)), channels},
                                    .channels_per_group = groups > 0 ? channels / groups : 1,
                                    .channels_per_scale = channels / stage.shape(inputs[1])[0],
                                    .epsilon = epsilon};
    stage.add({kernel,
               {stage.read(inputs[0], Layout::kChannelsLast), stage.read(inputs[1]), stage.read(inputs[2])},
               {stage.new_result(Layout::kChannelsLast),
                stage.scratch<double>(NormalizeGroups::kDoublesPerChannel * channels),
                stage.scratch(NormalizeGroups::kFloatsPerChannel * channels)}});
    return kBound;
  };
  return Lowering{inputs, bind};
}

constexpr Rule kGroupNormalizationRules[] = {
    {"GroupNormalization", lower_group_normalization},
    {"InstanceNormalization", lower_group_normalization},
};

}  // namespace

Family group_normalization_family() { return {kGroupNormalizationRules}; }

}  // namespace nnferry::engine
