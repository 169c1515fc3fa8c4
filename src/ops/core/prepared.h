#pragma once

// An operator whose `read` is expensive and uses only attributes, so it is called once per node and not once
// per run.

#include <span>
#include <string_view>

#include "ops/core/apply.h"

namespace nnferry {

struct Preparer {
  std::string_view name;
  PreparedKernel (*prepare)(const Operands&);
};

// `kRead` is as for `define`.
template <auto kRead>
PreparedKernel prepare(const Operands& operands) {
  return [op = kRead(operands)](Infer& inference, Eval& evaluation) {
    op.infer(inference);
    op.eval(evaluation);
  };
}

std::span<const Preparer> linear_models_preparers();
std::span<const Preparer> tree_ensembles_preparers();

}  // namespace nnferry
