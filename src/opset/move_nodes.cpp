#include "opset/move_nodes.h"

#include <algorithm>

#include "base/budget.h"
#include "base/codes.h"
#include "base/options.h"
#include "ops/core/apply.h"
#include "ops/core/signature.h"
#include "opset/rules.h"
#include "opset/shared/unroll.h"

namespace nnferry::opset {
namespace {

// A replacement may contain nodes that need replacing in turn, and --without can make that circular, so the
// depth is limited.
constexpr int kMaxGenerations = 16;

// Unrolling nested loops multiplies the node count. All decompositions together may therefore add only
// kMaxWrittenNodes nodes, plus kWrittenForEachNode for each node of the original.
constexpr int64_t kMaxWrittenNodes = 500'000;
constexpr int64_t kWrittenForEachNode = 256;

// The rewrites that produced a node: how deeply they were nested, and which decompositions took part.
struct Lineage {
  int generation = 0;
  std::vector<const Decomposition*> decomposed;
};

enum class Goal { kTargetVersion, kDecomposition };

// The operator's standard versions, without the experimental or vendor-specific ones that share its name.
std::span<const Schema> standard_versions(const Schema& schema) {
  const std::span<const Schema> versions = versions_of(schema.domain, schema.name);
  return versions.subspan(std::ranges::count(versions, Status::kForeign, &Schema::status));
}

bool has_constant_outputs(const Node& node) {
  const auto is_constant = [](const Value* output) { return output == nullptr || output->fact.constant; };
  return std::ranges::all_of(node.outputs(), is_constant);
}

Values constant_outputs(Rewrite& r) {
  Values constants;
  for (const Value* output : r.node().outputs())
    constants.push_back(output != nullptr ? r.constant(*output->fact.constant) : nullptr);
  return constants;
}

// Decompositions rely on the checks of inference. Inference tolerates an invalid node in a subgraph, because
// the subgraph may never run, so such a node is checked again here.
void require_fitting_inputs(const Node& node) {
  if (node.graph().parent() == nullptr) return;
  try {
    infer_node(node, facts_of(node.inputs()));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kBadInput)
      throw Error(ErrorKind::kUnsupported, {error.problems().front().at({}).after("it cannot succeed: ")});
  }
}

class Mover {
 public:
  Mover(const Model& model, const Target& target) : model_(model), target_(target) {}

  // Nodes are converted in reverse topological order. When an input becomes an attribute, the node that
  // computed it disappears and need not be converted.
  void move_graph(const Graph& graph, const Lineage& lineage) {
    std::vector<Node*> nodes;
    for (Node& node : graph.nodes()) nodes.push_back(&node);
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      const Place place = (*node)->place();
      if (lineage.generation == 0) nodes_left_ += kWrittenForEachNode;
      try {
        move(**node, Goal::kTargetVersion, lineage);
      } catch (const Error& error) {
        move_subgraphs(**node, lineage);
        blockers.push_back(error.problems().front().at(place));
        blockers.back().code = Code::kCannotMove;
      }
    }
  }

  void convert(Node& node) { move(node, Goal::kTargetVersion, {}); }
  void decompose(Node& node) { move(node, Goal::kDecomposition, {}); }
  void replace(Node& node, Values (*build)(Rewrite&)) { replace(node, build, /*least_new_nodes=*/0, {}); }

  std::vector<Problem> blockers;
  Assumptions assumptions;

 private:
  void move_subgraphs(const Node& node, const Lineage& lineage) {
    for (const Graph* subgraph : node.subgraphs()) move_graph(*subgraph, lineage);
  }

  void move(Node& node, Goal goal, const Lineage& lineage) {
    while (!node.erased()) {
      if (goal == Goal::kTargetVersion && is_at_target(node)) return move_subgraphs(node, lineage);
      if (goal == Goal::kTargetVersion && !can_step(*node.schema)) goal = Goal::kDecomposition;
      if (goal == Goal::kDecomposition) {
        approach_decomposition(node, lineage);
      } else if (node.schema->version > target_.opset) {
        step_down_or_decompose(node, lineage);
      } else {
        step_up(node, goal, lineage);
      }
    }
  }

  bool is_at_target(const Node& node) const {
    if (node.schema == nullptr) {
      if (canonical_domain(node.domain).empty() && model_.find_function(node) == nullptr)
        refuse_unknown_operator(node);
      if (target_.excludes(node) && model_.find_function(node) == nullptr)
        unsupported("{} rules it out, and nnferry does not know the operator", Option::kWithout);
      return true;
    }
    if (!node.schema->domain.empty()) return !target_.excludes(*node.schema);
    return node.schema == target_.version_of(node.op_type);
  }

  bool can_step(const Schema& schema) const {
    if (schema.status == Status::kForeign || target_.excludes(schema)) return false;
    const Schema& first = standard_versions(schema).front();
    return target_.version_of(schema.name) != nullptr ||
           (first.version > target_.opset && find_step(first) != nullptr);
  }

  static const Step& step_to(const Schema& newer) {
    const Step* step = find_step(newer);
    if (step == nullptr) unsupported("nnferry has no step for {}-{}", newer.name, newer.version);
    return *step;
  }

  // The versions of an operator are adjacent in the schema table.
  void step_up(Node& node, Goal goal, const Lineage& lineage) {
    const Schema* next = node.schema + 1;
    take_step(node, next, step_to(*next).up, goal, lineage);
  }

  void step_down_or_decompose(Node& node, const Lineage& lineage) {
    const Schema& schema = *node.schema;
    const Schema* previous = &schema == &standard_versions(schema).front() ? nullptr : &schema - 1;
    try {
      take_step(node, previous, step_to(schema).down, Goal::kTargetVersion, lineage);
    } catch (const Error& refusal) {
      if (node.erased()) throw;
      try {
        move(node, Goal::kDecomposition, lineage);
      } catch (const Error&) {
        if (node.erased() && find_decomposition(schema) != nullptr) throw;
        throw Error(refusal);
      }
    }
  }

  void take_step(Node& node, const Schema* next, void (*edit)(Rewrite&), Goal goal, const Lineage& lineage) {
    if (edit == nullptr && fits_as_it_is(node, *next)) {
      node.schema = next;
      return;
    }
    Rewrite rewrite(model_, node, next, target_);
    if (edit != nullptr) edit(rewrite);
    rewrite.finish();
    move_added(rewrite, goal, lineage);
  }

  static bool fits_as_it_is(const Node& node, const Schema& next) {
    const Step* step = find_step(next.version > node.schema->version ? next : *node.schema);
    return step->change != Change::kRewritten &&
           type_violations(next, facts_of(node.inputs()), facts_of(node.outputs())).empty();
  }

  // Decompositions are written for an operator's newest version, so the node is first stepped up to that.
  void approach_decomposition(Node& node, Lineage lineage) {
    const Schema& schema = *node.schema;
    // A node with constant outputs is folded. Identity is exempt, because it is what gives a constant graph
    // output its name.
    if (has_constant_outputs(node) && !node.is("Constant") && !node.is("Identity"))
      return replace(node, constant_outputs, /*least_new_nodes=*/0, lineage);
    const Decomposition* decomposition = find_decomposition(schema);
    if (decomposition == nullptr || std::ranges::count(lineage.decomposed, decomposition) > 0) {
      if (target_.excludes(schema))
        unsupported("{} rules it out, and nnferry cannot decompose it", Option::kWithout);
      unsupported("opset {} has no {}, and nnferry cannot decompose it", target_.opset, schema.name);
    }
    if (schema.status != Status::kForeign && schema.domain.empty() &&
        &schema != &standard_versions(schema).back())
      return step_up(node, Goal::kDecomposition, lineage);
    // Inlining a subgraph can legitimately produce another node of the same operator, so that does not count
    // as a cycle.
    if (node.subgraphs().empty()) lineage.decomposed.push_back(decomposition);
    require_fitting_inputs(node);
    replace(node, decomposition->build, least_written_nodes(node, target_), lineage);
  }

  void replace(Node& node, Values (*build)(Rewrite&), double least_new_nodes, const Lineage& lineage) {
    if (least_new_nodes > static_cast<double>(nodes_left_))
      unsupported("written out, the model grows by more than {} nodes", kMaxWrittenNodes);
    Rewrite rewrite(model_, node, nullptr, target_);
    rewrite.replace_with(build(rewrite));
    assumptions.insert(rewrite.assumptions().begin(), rewrite.assumptions().end());
    nodes_left_ -= std::ssize(rewrite.added_nodes());
    spend_work(kWorkOfAStep * static_cast<double>(rewrite.added_nodes().size()));
    move_added(rewrite, Goal::kTargetVersion, lineage);
  }

  void move_added(const Rewrite& rewrite, Goal goal_of_stepped, const Lineage& lineage) {
    const Lineage younger = {lineage.generation + 1, lineage.decomposed};
    const std::vector<Node*>& added = rewrite.added_nodes();
    for (auto node = added.rbegin(); node != added.rend(); ++node) {
      if (*node == rewrite.stepped_node()) {
        move(**node, goal_of_stepped, lineage);
      } else if (*node == rewrite.node_to_decompose()) {
        move(**node, Goal::kDecomposition, younger);
      } else {
        move_helper(**node, younger);
      }
    }
  }

  void move_helper(Node& node, const Lineage& lineage) {
    if (lineage.generation > kMaxGenerations) unsupported("each replacement needs another");
    const std::string op_type = node.op_type;
    try {
      move(node, Goal::kTargetVersion, lineage);
    } catch (const Error& error) {
      const std::string prefix = fmt::format("its replacement needs {}: ", op_type);
      throw Error(error.kind(), {error.problems().front().at({}).after(prefix)});
    }
  }

  const Model& model_;
  const Target& target_;
  int64_t nodes_left_ = kMaxWrittenNodes;
};

}  // namespace

std::vector<Problem> move_nodes(const Model& model, Graph& graph, const Target& target) {
  Mover mover(model, target);
  mover.move_graph(graph, {});
  std::ranges::reverse(mover.blockers);
  return std::move(mover.blockers);
}

void move_node(const Model& model, Node& node, const Target& target) { Mover(model, target).convert(node); }

void decompose_node(const Model& model, Node& node) {
  const Target newest{newest_opset()};
  Mover(model, newest).decompose(node);
}

Assumptions replace_node(const Model& model, Node& node, Values (*build)(Rewrite&), const Target& target) {
  Mover mover(model, target);
  if (build != nullptr) {
    mover.replace(node, build);
  } else {
    mover.decompose(node);
  }
  if (!mover.blockers.empty()) throw Error(ErrorKind::kUnsupported, std::move(mover.blockers));
  return std::move(mover.assumptions);
}

}  // namespace nnferry::opset
