#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "base/budget.h"
#include "engine/exec/compiled_graph.h"
#include "engine/exec/growing_memory.h"
#include "engine/exec/output_memory.h"
#include "engine/session.h"
#include "ops/core/eval.h"
#include "runtime/call.h"

namespace nnferry::engine {

// Runs one graph, on one thread at a time. It keeps its memory, so a later run allocates only its results.
// After a failure it must be dropped.
class Workspace final : private SubgraphRunner {
 public:
  Workspace(CompiledGraph& graph, runtime::ThreadPool& pool);

  // The feeds must have been checked. Each step adds a line to `profile`, unless that is null.
  std::vector<Datum> run(const Feeds& feeds, Profile* profile);

 private:
  std::vector<Datum> run(const Graph& body, std::vector<Datum> inputs) override;
  std::vector<Datum> run_operations(Profile* profile);
  const Datum& get(const Value* value) const { return get(value, program_.registers.at(value)); }
  const Datum& get(const Value* value, Register index) const {
    return values_[index] ? *values_[index] : *program_.constants.find(value);
  }

  const Stage& stage_at(size_t first);
  void run_stage(const Stage& stage);
  int64_t start_growing(const Stage::Growth& growth);
  void run_prelude(const Stage::Growth& growth, int64_t spare_rows);
  runtime::Memory prepare_memory(const Stage& stage, int64_t spare_rows);
  void keep_results(const Stage& stage);
  void run_outside_stage(const Operation& operation, const Stage* empty_stage);
  const Graph* checked_branch(const Operation& operation) const;
  std::vector<Datum> evaluate(const Operation& operation);
  void keep_outputs(const Operation& operation, std::vector<Datum> results);

  CompiledGraph& graph_;
  const Program& program_;
  runtime::ThreadPool& pool_;
  Profile* profile_ = nullptr;

  // By register. A value points into `computed_`, or at a constant or an input. A deferred constant is null.
  std::vector<const Datum*> values_;
  std::vector<Datum> computed_;
  std::vector<std::shared_ptr<const Stage>> last_stages_;  // by first operation; read without a lock
  std::unordered_map<const Graph*, std::unique_ptr<Workspace>> bodies_;

  kernels::FloatBuffer arena_;
  MemoryCharge arena_charge_;
  OutputMemory output_memory_;
  GrowingMemory growing_memory_;
  std::vector<std::shared_ptr<void>> output_buffers_;
  std::vector<const void*> input_addresses_;
  std::vector<void*> output_addresses_;
};

}  // namespace nnferry::engine
