#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/tensors/datum.h"
#include "ir/model.h"

namespace nnferry {

class SubgraphRunner;

// Sees the outputs of every node that runs, in subgraphs and functions too.
using Observer = std::function<void(const Node&, std::span<const Datum> outputs)>;

// As above, but it may change them.
using Editor = std::function<void(const Node&, std::span<Datum> outputs)>;

struct Watchers {
  Editor after_node;
  std::function<void(const Graph&, std::span<const Datum> inputs)> before_body;
};

enum class Unrunnable { kFailAtOnce, kFailWhenReached };

// Runs a model node by node on the reference kernels. The model must outlive it and stay unchanged. Any
// number of threads may run at once.
class Interpreter {
 public:
  // By default it fails, listing every node that cannot run.
  explicit Interpreter(const Model& model, Unrunnable unrunnable = Unrunnable::kFailAtOnce);
  ~Interpreter();

  // The outputs in the graph's order.
  std::vector<Datum> run(const Feeds& feeds, const Observer& observe = {}) const;

  // Runs one node of the main graph or of a body. `value_of` supplies its inputs and captures. `bodies`,
  // if given, runs its subgraphs.
  std::vector<Datum> run_node(const Node& node, const std::function<Datum(const Value*)>& value_of,
                              const Watchers& watchers = {}, SubgraphRunner* bodies = nullptr) const;

  // The nodes that cannot run, whatever their operands.
  const std::vector<Problem>& obstacles() const;

  // The node's subgraphs in the order of their names, or the body of the function that it calls.
  std::vector<const Graph*> bodies_of(const Node& node) const;

 private:
  struct Program;
  class Frame;

  const Model& model_;
  std::unique_ptr<const Program> program_;
};

}  // namespace nnferry
