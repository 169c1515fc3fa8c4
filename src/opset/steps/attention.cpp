#include "opset/shared/attention.h"
#include "opset/rules.h"

namespace nnferry::opset {
namespace {

// Attention-23 broadcasts a mask whose last axis has size 1. Later versions instead hide the keys beyond the
// end of a short mask.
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

constexpr Step kAttentionSteps[] = {
    {"Attention", 24, broadcast_mask, pad_mask},
    {"Attention", 25, nullptr, drop_window},
    {"LinearAttention", 29, nullptr, drop_value_heads},
};

}  // namespace

Steps attention_steps() { return kAttentionSteps; }

}  // namespace nnferry::opset
