#include "opset/rules.h"
#include "opset/steps/common.h"

namespace nnferry::opset {
namespace {

void require_inference_mode(Rewrite& r) {
  if (!r.flag("is_test") && r.real("ratio") != 0)
    unsupported("it drops at random, which version 7 does not; set is_test=1 for inference");
  r.drop("is_test");
}

// The mask has the type of the data before version 10.
void cast_mask(Rewrite& r, DType type) {
  if (!r.wants(1)) return r.keep_outputs(1);
  const Values outputs = r.stepped();
  r.replace_with({outputs[0], r.term(outputs[1]).cast(type)});
}

void mask_to_bool(Rewrite& r) { cast_mask(r, r.input(0).dtype()); }
void mask_to_float(Rewrite& r) { cast_mask(r, DType::kBool); }

void ratio_to_input(Rewrite& r) {
  if (r.has("ratio")) r.set_input("ratio", r.scalar(r.real("ratio"), DType::kFloat));
  r.drop("ratio");
}

void require_inference(Rewrite& r) {
  if (r.flag("training_mode")) unsupported("Dropout has no training mode before opset 12");
  if (r.wants(1)) unsupported("the mask is undefined outside training before opset 12");
  if (r.is_known("ratio")) r.input_to_attribute("ratio");
  for (const std::string_view name : {"seed", "training_mode"}) r.drop(name);
  r.set_inputs({r.input(0)});
}

constexpr Step kDropoutSteps[] = {
    {"Dropout", 6, drop_consumed_inputs},
    {"Dropout", 7, require_inference_mode},
    {"Dropout", 10, mask_to_bool, mask_to_float},
    {"Dropout", 12, ratio_to_input, require_inference},
    retyped("Dropout", 22),
};

}  // namespace

Steps dropout_steps() { return kDropoutSteps; }

}  // namespace nnferry::opset
