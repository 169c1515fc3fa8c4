// DFT and the windows.

#include "opset/rules.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

// The default is 1 for the attribute, and -2 for the input.
void axis_to_input(Rewrite& r) {
  r.drop("axis");
  r.set_input("axis", index_constant(r, r.integer("axis")));
}

void axis_to_attribute(Rewrite& r) {
  r.drop("axis");
  r.set({"axis", r.integer("axis", -2)});
}

constexpr float kOldAlpha = 25.0F / 46;
constexpr float kOldBeta = 21.0F / 46;

void state_coefficients(Rewrite& r) {
  r.set({"alpha", kOldAlpha});
  r.set({"beta", kOldBeta});
}

void require_old_coefficients(Rewrite& r) {
  if (r.real("alpha") != kOldAlpha || r.real("beta") != kOldBeta)
    unsupported("before opset 29, HammingWindow's coefficients are 25/46 and 21/46");
  r.drop("alpha");
  r.drop("beta");
}

constexpr Step kSignalSteps[] = {
    {"DFT", 20, axis_to_input, axis_to_attribute},
    {"HammingWindow", 29, state_coefficients, require_old_coefficients},
};

}  // namespace

Steps signal_steps() { return kSignalSteps; }

}  // namespace nnferry::opset
