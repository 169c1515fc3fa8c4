#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/compile/program.h"
#include "runtime/call.h"

namespace nnferry::engine {

// A sequence of consecutive operations, bound to the shapes of what they read. It ends before the first
// operation whose outputs have no sizes yet, so it may be empty. Values enter and leave in ONNX's layout.
struct Stage {
  struct Input {
    Register index;
    DType dtype = DType::kUnknown;  // unknown: it is no tensor
    Ints shape;
    std::optional<Tensor> contents;  // set if the plan depends on them

    bool fits(const Datum& datum) const;
  };
  struct Result {
    Register index;
    DType dtype;
    Ints shape;
    int64_t size;                 // in bytes
    runtime::Slot slot;           // an output buffer, or the input or constant of which it is a view
    std::optional<Tensor> known;  // instead of the slot
  };
  struct Label {
    std::string node;
    std::string op;
    const Node* source = nullptr;  // the node that errors name
    Declines declines;             // why a step runs a reference kernel
  };

  size_t end = 0;  // the position of the first operation after it
  runtime::Plan plan;
  std::vector<Label> labels;  // of each step
  std::vector<Input> inputs;
  std::vector<int64_t> output_sizes;  // in bytes
  std::vector<const void*> constants;
  std::vector<std::shared_ptr<const void>> owners;  // of the constants
  std::vector<LazyWeights> lazy;
  std::vector<runtime::Fallback> fallbacks;
  std::vector<Result> results;
  std::vector<Register> released;  // the inputs that nothing needs afterwards
  Declines end_declines;           // why the operation at `end` is no step
  Notes notes;

  // Whether the stage is valid for these values.
  bool fits(Registers values) const;
};

// For profiles: an unnamed node goes by its first output.
std::string display_name(const Node& node);

}  // namespace nnferry::engine
