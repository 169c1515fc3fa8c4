#pragma once

#include <span>
#include <string>

#include "engine/session.h"
#include "ir/model.h"

namespace nnferry::lossy {

// A copy whose outputs are the named values of the main graph.
Model with_outputs(const Model& model, std::span<const std::string> names);

// A session that returns those values.
Session observe(const Model& model, std::span<const std::string> names, int threads);

}  // namespace nnferry::lossy
