#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ir/model.h"

namespace nnferry {

// The --shape options with which `works` accepts the model, found by trial. Every size that can stay free
// does. Nothing if fixing sizes does not help.
std::optional<std::string> advise_shapes(const Model& model, const std::function<bool(const Model&)>& works);

}  // namespace nnferry
