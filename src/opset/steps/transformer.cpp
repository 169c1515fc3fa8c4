// Normalizations, attention and losses. Where a step down refuses, the decomposition takes over.

#include "opset/attention_terms.h"
#include "opset/batch_normalization.h"
#include "opset/indices.h"
#include "opset/rules.h"

namespace nnferry::opset {
namespace {

void drop_consumed_inputs(Rewrite& r) { r.drop("consumed_inputs"); }

// From version 7 to 13, outputs beyond the first are what asks for training.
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

// The function that defines the operator does not pass the checker with its default axes.
void state_axes(Rewrite& r) { r.set({"axes", r.integers("axes")}); }

// ONNX Runtime's kernel for the earlier versions adds none, and gives NaN for a constant input.
void refuse_epsilon(Rewrite& /*r*/) { unsupported("before opset 29, it has no 'epsilon'"); }

// Attention-23 broadcasts a mask of one column. Later versions hide the keys that a mask stops short of.
void broadcast_mask(Rewrite& r) {
  if (!r.has("attn_mask") || mask_covers_keys(r)) return;
  const Term mask = r.input("attn_mask");
  if (equal(mask.dim(-1), 1) != Truth::kNo) r.set_input("attn_mask", mask.apply("Expand", {key_count(r)}));
}

void pad_mask(Rewrite& r) {
  r.drop_default("nonpad_kv_seqlen");
  if (!r.has("attn_mask") || mask_covers_keys(r)) return;
  const Term mask = padded_mask(r);
  r.set_input("attn_mask", mask.dtype() == DType::kBool ? mask : mask.cast(r.input("Q").dtype()));
}

void drop_window(Rewrite& r) {
  r.drop_default("left_window_size");
  r.drop_default("right_window_size");
}

void drop_value_heads(Rewrite& r) {
  r.drop_default("v_num_heads");
  r.keep_outputs(2);
}

constexpr Step kSteps[] = {
    {"Attention", 24, broadcast_mask, pad_mask},
    {"Attention", 25, nullptr, drop_window},
    {"BatchNormalization", 6, drop_consumed_inputs},
    {"BatchNormalization", 7, drop_is_test},
    {"BatchNormalization", 9, drop_spatial, require_channel_axis},
    {"BatchNormalization", 14, state_training_mode, drop_training_mode},
    retyped("BatchNormalization", 15),
    {"GroupNormalization", 21, scale_per_channel, refuse_scale_per_group},
    {"InstanceNormalization", 6, drop_consumed_inputs},
    retyped("LRN", 13),
    {"LinearAttention", 29, nullptr, drop_value_heads},
    {"MeanVarianceNormalization", 13, state_axes},
    {"MeanVarianceNormalization", 29, nullptr, refuse_epsilon},
    unchanged("NegativeLogLikelihoodLoss", 13),
    retyped("SoftmaxCrossEntropyLoss", 13),
};

}  // namespace

Steps transformer_steps() { return kSteps; }

}  // namespace nnferry::opset
