#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/program.h"
#include "engine/session.h"
#include "engine/stage.h"
#include "runtime/call.h"

namespace nnferry::engine {

using Profile = std::vector<StepProfile>;

// The values and the memory of one run. A later run takes them over, and then allocates only its results.
class Workspace {
 public:
  // Both must outlive the run.
  void begin(const Constants& constants, const Feeds& feeds);
  const Datum& get(const Value* value) const;
  void release(const Value* value);

  // These add a line for each step to `profile`, unless it is null.
  void run_stage(const Stage& stage, runtime::ThreadPool& pool, Profile* profile);
  void run_reference(const Node& node, const Interpreter& interpreter, Profile* profile);

 private:
  runtime::Memory prepare_memory(const Stage& stage, int threads);
  void keep_results(const Stage& stage);

  const Constants* constants_ = nullptr;
  const Feeds* feeds_ = nullptr;
  std::unordered_map<const Value*, Datum> computed_;

  kernels::FloatBuffer arena_;
  std::vector<std::shared_ptr<kernels::FloatBuffer>> output_buffers_;
  std::vector<const void*> input_addresses_;
  std::vector<void*> output_addresses_;
};

}  // namespace nnferry::engine
