#pragma once

// Turns the outcomes of trials into entries of a profile.

#include <span>

#include "probe/operator_trials.h"

namespace nnferry::probe {

// Adds the operator's forms, and entries under "avoid" for failures that no form can express. `tried_types`
// are those that its trials varied; the other types are not legal.
void conclude_operator(const OperatorTrials& trials, const target::DTypes& tried_types,
                       target::Profile& profile);

// Adds an entry under "avoid" for each pattern that failed and is still legal.
void conclude_patterns(const Trials& patterns, target::Profile& profile);

// Whether every node of the trial is legal.
bool is_legal(const target::Profile& profile, const Trial& trial);

}  // namespace nnferry::probe
