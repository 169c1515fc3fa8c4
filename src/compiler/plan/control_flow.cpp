#include "compiler/plan/control_flow.h"

#include <algorithm>
#include <optional>

#include "base/options.h"
#include "base/text.h"
#include "compiler/plan/loops.h"
#include "ir/op_types.h"
#include "runtime/steps/control/control.h"

namespace nnferry::compiler {
namespace {

// Exporters guard code for other shapes by an If. A run that enters such a branch gets its error.
std::optional<std::vector<Located>> flatten_branch(const Node& node, std::string_view branch,
                                                   GraphFlattener& graph) {
  PlanWriter& writer = graph.writer();
  const int64_t steps = writer.next_step();
  const size_t obstacles = writer.obstacles.size();
  try {
    return graph.flatten_body(node, branch, {});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
    writer.plan.steps.resize(steps);
    writer.obstacles.resize(obstacles);
    std::string message = fmt::format("the {} of {} cannot run with these shapes", branch, node.label());
    writer.failing_branches.push_back({node.label(), std::string(branch), error.what()});
    std::erase(message, '{');
    writer.add({runtime::Fail{{message.c_str(), message.c_str() + message.size() + 1}}});
    return std::nullopt;
  }
}

[[noreturn]] void refuse_other_shapes(const Node& node, const Located& first, const Located& second) {
  throw Obstacle{
      &node,
      fmt::format("one branch gives {}, and the other {}", first.like.type_text(), second.like.type_text()),
      advise("make the input that decides a constant with {}", Option::kFreeze)};
}

std::vector<Located> flatten_if(const Node& node, GraphFlattener& graph) {
  const Located condition = graph.operand(node, node.input(0));
  require(condition.like.size() == 1, "the condition of {} must be one bool", node.label());
  if (condition.is_known)
    return graph.flatten_body(node, condition.is_known_true() ? "then_branch" : "else_branch", {});

  PlanWriter& writer = graph.writer();
  std::vector<Located> results;
  const auto add_branch = [&](std::string_view branch) {
    const std::vector<Located> outputs = flatten_branch(node, branch, graph).value_or(std::vector<Located>());
    for (size_t position = 0; position < outputs.size(); ++position) {
      const Located& output = outputs[position];
      if (position == results.size())
        results.push_back(writer.buffer(output.like.dtype(), output.like.shape()));
      if (!output.has_form_of(results[position])) refuse_other_shapes(node, results[position], output);
      writer.copy(output, results[position].slot);
    }
  };
  const auto land_here = [&](int64_t jump) {
    writer.plan.steps[jump].kernel = runtime::JumpUnless{writer.next_step()};
  };
  const int64_t to_else = writer.add({runtime::JumpUnless{}, {condition.slot}});
  add_branch("then_branch");
  const int64_t to_end = writer.add({runtime::JumpUnless{}, {runtime::Slot{}}});
  land_here(to_else);
  add_branch("else_branch");
  land_here(to_end);
  require(results.size() >= node.outputs().size(), "neither branch of {} can run with these shapes",
          node.label());
  return results;
}

}  // namespace

bool is_control_flow(const Node& node) { return is_any_of(node, {"If", "Loop", "Scan"}); }

std::vector<Located> flatten_control_flow(const Node& node, GraphFlattener& graph) {
  if (node.is("If")) return flatten_if(node, graph);
  return node.is("Loop") ? flatten_loop(node, graph) : flatten_scan(node, graph);
}

}  // namespace nnferry::compiler
