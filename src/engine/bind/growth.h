#pragma once

#include <optional>

#include "engine/bind/stage.h"

namespace nnferry::engine {

// A decoder's inputs differ from one token to the next in some lengths, all by the same amount. If `values`
// differ so from those that `earlier` was bound for, this gives the guards of a stage for a range of lengths.
std::optional<Stage::Growth> growth_since(const Stage& earlier, const Program& program, Registers values);

}  // namespace nnferry::engine
