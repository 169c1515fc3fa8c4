#pragma once

// The edits that change a model's inputs and outputs.

#include "api/pipeline/job.h"
#include "edits/options.h"

namespace nnferry {

struct EditedModel {
  Model model;
  InterfaceChange change;
  Findings notes;
};

bool changes_interface(const edits::Options& options);

// A copy of the model with inputs frozen, then types, layouts and normalizations changed, and then ports
// renamed. In `original`, free sizes that a frozen value or a normalization decides become fixed.
EditedModel edit_interface(Model& original, const edits::Options& options);

// Makes the edited model the job's, and has verification follow the change.
void adopt_edit(Job& job, EditedModel edited);

// New nodes need broadcasting and a Cast as opset 7 has them, so an older model is moved there.
void reach_editable_opset(Model& model, Findings& notes);

// "input 'x' is now uint8[1,8,8,3], and was float[1,3,8,8]"
std::string describe_change(const Graph& before, const Graph& after, const std::string& name, bool is_input);

}  // namespace nnferry
