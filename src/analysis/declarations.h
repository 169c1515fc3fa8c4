#pragma once

// Writes inferred types and shapes into a model's declarations.

#include <string>
#include <vector>

#include "ir/model.h"

namespace nnferry {

// Names each unnamed dynamic size of a tensor input, so that other sizes can be expressed by it. Returns the
// new names. The facts must be inferred again afterwards.
std::vector<std::string> name_free_input_sizes(Model& model);

// Of the outputs of nodes, in subgraphs too.
struct Coverage {
  int64_t values = 0;
  int64_t resolved = 0;  // the type is known, and each size as a number or an expression
};

Coverage coverage_of(const Model& model);

struct DeclarationGaps {
  // An output of the model must state a type and a rank, so it keeps its own where no fact tells them.
  std::vector<std::string> unproven_outputs;
  int64_t withheld_shapes = 0;  // see failing_branches.h
};

// Replaces all declarations but those of the model's inputs by the facts, which must be set. Doc strings,
// metadata and denotations stay. Values in functions get none, since each call may differ.
DeclarationGaps declare_facts(Model& model);

}  // namespace nnferry
