#pragma once

#include "api/transforms/target/search.h"

namespace nnferry {

// Fails if the profile needs fixed sizes and the model has others. The model must have its facts.
void require_sizes_for(const target::Profile& profile, const Model& model);

// For a search that found nothing: an error that names the nodes, and ends with the options that would work.
// `can_name_values` is false where --outputs takes other names than the model's.
Error refusal_of(const PlanSearch& search, bool can_name_values);

}  // namespace nnferry
