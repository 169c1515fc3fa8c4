#pragma once

// From a node that failed to the restriction that explains it.

#include <span>
#include <vector>

#include "ir/node.h"
#include "target/profile.h"

namespace nnferry::probe {

// Copies of `form` with one more restriction each, the likeliest cause first. Each restriction is taken from
// what the `passed` nodes have in common, but it need not exclude `failed`.
std::vector<target::Form> narrower_forms(const target::Form& form, const Node& failed,
                                         std::span<const Node* const> passed);

}  // namespace nnferry::probe
