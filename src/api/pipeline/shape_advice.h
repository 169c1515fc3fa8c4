#pragma once

#include <functional>
#include <vector>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

// The shapes with which `works` accepts the model, found by trial. Every size that can stay free
// does. Nothing if fixing sizes does not help.
std::vector<Setting> advise_shapes(const Model& model, const std::function<bool(const Model&)>& works);

}  // namespace nnferry
