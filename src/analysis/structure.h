#pragma once

#include <vector>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

// The violations that show without inference: versions, imports, names, order and signatures.
std::vector<Problem> structural_violations(const Model& model);

// Whether a standard domain forbids the operator at this version, although runtimes may have it.
bool is_outside_its_opset(const Schema& schema);

}  // namespace nnferry
