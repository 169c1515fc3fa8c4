#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/datum.h"
#include "ir/model.h"

namespace nnferry {

// Sees the outputs of every node that runs, in subgraphs and functions too.
using Observer = std::function<void(const Node&, std::span<const Datum> outputs)>;

// Runs a model node by node on the reference kernels. The model must outlive it and stay unchanged. Any
// number of threads may run at once.
class Interpreter {
 public:
  // Fails, listing every node that cannot run.
  explicit Interpreter(const Model& model);
  ~Interpreter();

  // The outputs in the graph's order.
  std::vector<Datum> run(const Feeds& feeds, const Observer& observe = {}) const;

  // Runs one node of the main graph. `value_of` supplies its inputs and captures.
  std::vector<Datum> run_node(const Node& node, const std::function<Datum(const Value*)>& value_of) const;

 private:
  struct Program;
  class Frame;

  const Model& model_;
  std::unique_ptr<const Program> program_;
};

}  // namespace nnferry
