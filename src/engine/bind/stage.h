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

    // In a growing stage: the axis that is shorter by the run's spare rows, or that `contents` is less by
    // them.
    std::optional<int64_t> growing_axis;
    bool holds_length = false;

    bool grows() const { return growing_axis || holds_length; }
    int64_t length() const { return growing_axis ? shape[*growing_axis] : contents->item<int64_t>(); }
    int64_t length_of(const Tensor& tensor) const;
    // Whether the datum has this type and shape, but for a length that grows.
    bool fits(const Datum& datum) const;
  };
  struct Result {
    Register index;
    DType dtype;
    Ints shape;
    int64_t size;                 // in bytes
    runtime::Slot slot;           // an output buffer, or the input or constant of which it is a view
    std::optional<Tensor> known;  // instead of the slot
    std::optional<int64_t> growing_axis;
  };
  // A part of the prelude: an operation for its reference kernel, or else the value of a register, which is
  // that of another one or has the elements of a fact.
  struct Early {
    const Operation* operation = nullptr;
    Register index = kOmitted;
    Register source = kOmitted;
    Fact fact;
  };
  // A result that starts with the rows of an input, in blocks such as heads. Steps write only its new rows.
  struct Cache {
    Register past;
    runtime::Slot present;
    Register last_keys;  // GroupQueryAttention's 'seqlens_k', or omitted
    int64_t blocks;
    int64_t row_bytes;
    int64_t past_rows;
    int64_t present_rows = 0;
    int64_t fresh_rows = 0;  // set with `last_keys`
    int64_t offset = 0;      // in the memory of all caches

    int64_t pitch() const { return present_rows * row_bytes; }
  };
  // What makes a stage serve a range of lengths. All its sizes are those of the longest, and each run says by
  // how many rows it falls short of them.
  struct Growth {
    std::vector<Input> guards;  // what the stage is given; its `inputs` are what its steps read
    int64_t most_spare_rows = 0;
    std::vector<Early> prelude;  // computes masks and lengths before the first step
    std::vector<Cache> caches;
    std::vector<std::optional<size_t>> cache_of_output;
    int64_t cache_bytes = 0;

    // Nothing unless the guards let the values pass.
    std::optional<int64_t> spare_rows(Registers values) const;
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
  std::vector<int64_t> constant_sizes;              // in bytes
  std::vector<std::shared_ptr<const void>> owners;  // of the constants
  std::vector<runtime::LazyConstant> lazy;
  std::vector<runtime::Fallback> fallbacks;
  std::vector<Result> results;
  std::vector<Register> released;  // the inputs that nothing needs afterwards
  Declines end_declines;           // why the operation at `end` is no step
  Notes notes;
  std::optional<Growth> growth;
  int64_t computed_bytes = 0;  // of the constants that were made for this stage alone

  // About how much memory is freed with it.
  int64_t footprint() const {
    return computed_bytes + std::ssize(plan.steps) * 2 * int64_t{sizeof(runtime::Step)};
  }
  // Whether the stage is valid for these values.
  bool fits(Registers values) const;
  // Null unless that output buffer is one.
  const Cache* cache_in(size_t output) const;
};

// For profiles: an unnamed node goes by its first output.
std::string display_name(const Node& node);

}  // namespace nnferry::engine
