// Normalizations. Where a step down refuses, the decomposition takes over.

#include "opset/rules.h"
#include "opset/shared/batch_normalization.h"
#include "opset/shared/indices.h"
#include "opset/steps/common.h"

namespace nnferry::opset {
namespace {

// From opset 7 to 13, BatchNormalization is in training mode if it has more than one output.
bool has_statistics(const Rewrite& r) {
  for (size_t output = 1; output < r.node().outputs().size(); ++output) {
    if (r.node().output(output) != nullptr) return true;
  }
  return false;
}

void drop_is_test(Rewrite& r) {
  const bool training = !r.flag("is_test");
  r.drop("is_test");
  if (!training) {
    r.keep_outputs(1);
  } else if (!has_statistics(r)) {
    r.replace_with(batch_normalization_formula(r, true));
  }
}

void drop_spatial(Rewrite& r) {
  r.drop("spatial");
  if (!r.flag("spatial") && r.input(0).rank() > 2)
    r.replace_with(batch_normalization_formula(r, has_statistics(r)));
}

void require_channel_axis(Rewrite& r) {
  if (r.input(0).fact().shape && r.input(0).rank() < 2) unsupported("before opset 9, it takes no vector");
}

void state_training_mode(Rewrite& r) {
  if (!has_statistics(r)) return r.keep_outputs(1);
  if (r.wants(3) || r.wants(4) || r.node().output(1) == nullptr || r.node().output(2) == nullptr) {
    r.replace_with(batch_normalization_formula(r, true));
  } else {
    r.keep_outputs(3);
    r.set({"training_mode", 1});
  }
}

void drop_training_mode(Rewrite& r) {
  r.drop_default("training_mode");
  r.keep_outputs(1);
}

void scale_per_channel(Rewrite& r) {
  const Term x = r.input(0);
  const Term group_of_channel = positions(x.size(1)) / (x.size(1) / r.integer("num_groups"));
  for (const char* name : {"scale", "bias"}) r.set_input(name, take(r.input(name), 0, group_of_channel));
  if (x.dtype() == DType::kDouble) r.set({"stash_type", static_cast<int>(DType::kDouble)});
}

void refuse_scale_per_group(Rewrite& /*r*/) {
  unsupported("before opset 21, it has one scale for each group");
}

// The operator's function body fails ONNX's checker with the default axes, so they are made explicit.
void state_axes(Rewrite& r) { r.set({"axes", r.integers("axes")}); }

// ONNX Runtime's kernel for the earlier versions adds no epsilon, and so gives NaN for a constant input.
void refuse_epsilon(Rewrite& /*r*/) { unsupported("before opset 29, it has no 'epsilon'"); }

constexpr Step kNormalizationSteps[] = {
    {"BatchNormalization", 6, drop_consumed_inputs},
    {"BatchNormalization", 7, drop_is_test},
    {"BatchNormalization", 9, drop_spatial, require_channel_axis},
    {"BatchNormalization", 14, state_training_mode, drop_training_mode},
    retyped("BatchNormalization", 15),
    {"GroupNormalization", 21, scale_per_channel, refuse_scale_per_group},
    {"InstanceNormalization", 6, drop_consumed_inputs},
    retyped("LRN", 13),
    {"MeanVarianceNormalization", 13, state_axes},
    {"MeanVarianceNormalization", 29, nullptr, refuse_epsilon},
};

}  // namespace

Steps normalization_steps() { return kNormalizationSteps; }

}  // namespace nnferry::opset
