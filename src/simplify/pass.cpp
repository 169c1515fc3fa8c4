#include "simplify/pass.h"

namespace nnferry::simplify {

#define NNFERRY_PASS(name) Pass name##_pass();
#include "simplify/passes.inc"
#undef NNFERRY_PASS

std::span<const Pass> all_passes() {
  static const Pass passes[] = {
#define NNFERRY_PASS(name) name##_pass(),
#include "simplify/passes.inc"  // NOLINT(readability-duplicate-include)
  };
  return passes;
}

}  // namespace nnferry::simplify
