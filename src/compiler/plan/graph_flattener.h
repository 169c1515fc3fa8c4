#pragma once

#include <unordered_map>
#include <vector>

#include "compiler/plan/padding.h"
#include "compiler/plan/plan_writer.h"
#include "engine/compile/program.h"

namespace nnferry::compiler {

// Adds the steps of one graph to a plan. The engine binds the nodes in stages, as it does for a session. What
// a session does between two stages becomes steps too.
class GraphFlattener {
 public:
  // The main graph. The facts of all graphs must be set.
  GraphFlattener(const Graph& graph, const Interpreter& interpreter, const engine::Constants& constants,
                 PlanWriter& writer);

  // Returns the outputs. Throws an Obstacle, or an Error if the graph cannot succeed on these shapes.
  std::vector<Located> flatten(const std::vector<Located>& inputs);

  // The following are for the node that is being flattened.
  PlanWriter& writer() { return writer_; }
  // An input or a capture. Only with `may_be_padded` can it have a count.
  Located operand(const Node& node, const Value* value, bool may_be_padded = false);
  std::vector<Located> flatten_body(const Node& node, std::string_view attribute,
                                    const std::vector<Located>& inputs);

 private:
  GraphFlattener(const Graph& body, size_t given, GraphFlattener& outer);

  void keep(engine::Register index, Located located);
  Located locate(const Value* value);
  void add_stage(const engine::Stage& stage, size_t first);
  void add_between_stages(const Node& node, const engine::Declines& declines);

  const Graph& graph_;
  const Interpreter& interpreter_;
  PlanWriter& writer_;
  GraphFlattener* outer_ = nullptr;
  const engine::Program program_;
  PaddingTracker padding_{program_.constants};
  std::unordered_map<engine::Register, Located> located_;
  // What the engine binds stages for. It looks only at shapes, and at values that follow from them.
  std::vector<Datum> stand_ins_;
  std::vector<const Datum*> registers_;
};

}  // namespace nnferry::compiler
