#pragma once

#include <functional>
#include <vector>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

// Finds input shapes with which `works` accepts the model, by trial, and fixes as few sizes as it can. Empty
// if fixing sizes does not help.
std::vector<Setting> advise_shapes(const Model& model, const std::function<bool(const Model&)>& works);

}  // namespace nnferry
