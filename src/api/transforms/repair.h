#pragma once

// Makes a model valid where it is known how, and says where its declarations promise too much.

#include <memory>
#include <optional>
#include <vector>

#include "api/pipeline/job.h"

namespace nnferry {

struct Repairs {
  std::vector<std::string> notes;
  // A copy, if nodes had to change too. It is not verified yet.
  std::optional<Model> with_other_nodes;
};

// A move to another opset deals with operators that the model's own lacks, and may keep them whole.
enum class NonstandardOperators { kReplace, kKeep };

// Repairs in place what changes no result. A valid model stays as it is.
Repairs repair_model(Model& model, NonstandardOperators nonstandard = NonstandardOperators::kReplace);

// A note for each input size that is declared free, although the model works at only one.
std::vector<Problem> traced_size_notes(const Model& model);

std::unique_ptr<Transform> repairing();

}  // namespace nnferry
