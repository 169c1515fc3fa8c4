#pragma once

#include <optional>

#include "verify/verification.h"

namespace nnferry {

// Two graphs with one head, and words that the report on them must hold.
struct Pair {
  const char* name;
  const char* head;
  const char* first;
  const char* second;
  const char* mentions = "";
  int opset = 17;
};

Model model_with(const Pair& pair, const char* nodes);
void expect_verdict(const Pair& pair, Relation relation, Verdict expected,
                    const std::optional<Feeds>& inputs = {});

// 0, step, 2 * step, ...
Tensor ramp(int count, float step);

}  // namespace nnferry
