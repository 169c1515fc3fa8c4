#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/constants.h"
#include "runtime/plan.h"

namespace nnferry::engine {

// The datum that a value has in the run under way.
using ValueLookup = std::function<const Datum&(const Value*)>;

// A run of consecutive operations, bound to the shapes of what they read. It ends before the first operation
// that needs a reference kernel, so it may be empty. Values enter and leave in ONNX's layout.
struct Stage {
  struct Input {
    const Value* value;
    DType dtype = DType::kUnknown;  // unknown: it is no tensor
    Ints shape;
    std::optional<Tensor> contents;  // where binding has looked at them

    bool fits(const Datum& datum) const;
  };
  struct Result {
    const Value* value;
    DType dtype;
    Ints shape;
    runtime::Slot slot;           // an output, or an input that was only reshaped
    std::optional<Tensor> known;  // instead of the slot
  };
  struct Label {
    std::string node;
    std::string op;
  };

  size_t end = 0;  // the position of the first operation after it
  runtime::Plan plan;
  std::vector<Label> labels;  // of each step
  std::vector<Input> inputs;
  std::vector<int64_t> output_sizes;  // in bytes
  std::vector<const void*> constants;
  std::vector<std::shared_ptr<const void>> owners;  // of the constants
  std::vector<LazyWeights> lazy;
  std::vector<Result> results;

  // Whether binding anew would give this stage again.
  bool fits(const ValueLookup& lookup) const;
};

// For profiles: an unnamed node goes by its first output.
std::string display_name(const Node& node);

}  // namespace nnferry::engine
