#include "opset/legalize/legalize.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "base/codes.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "ir/op_types.h"
#include "ir/traversal.h"
#include "opset/forms/constant_cache.h"
#include "opset/forms/forms.h"
#include "opset/legalize/alternatives.h"
#include "opset/legalize/trial.h"
#include "opset/move_nodes.h"
#include "rewrite/dead_code.h"

namespace nnferry::opset {
namespace {

using target::Violation;

// The search is exponential at worst. These limit it for each form of each node of the model.
constexpr size_t kMaxNestedForms = 48;
constexpr int kMaxDeadEnds = 200;
constexpr int kMaxMovesUpstream = 4000;
// A rewrite can complete a pattern, or make an operand constant, at a node that was already visited.
constexpr int kMaxSweeps = 32;

bool tests_for_nan(const Node& node) {
  return is_any_of(node, {"IsInf", "IsNaN"}) || node.op_type == "Imputer";
}

// A depth-first search: a form is accepted once all the nodes that it adds have been made legal in turn.
class FormSearch {
 public:
  FormSearch(const Model& model, const Target& target) : model_(model), target_(target) {}

  void legalize_all(const Graph& graph) {
    for_each_node(graph, [&](const Node& node) {
      if (is_nan_guard(node) && profile_violation(*node.input(0)->producer())) shunned_.insert(node.input(0));
    });
    for (int count = 0; count < kMaxSweeps && sweep_model(graph); ++count) {
    }
  }

  // Returns whether it changed anything.
  bool unblock(const Graph& graph) {
    bool has_changed = false;
    for (Node* node : Region{&graph}.nodes()) {
      const std::optional<Violation> violation = node->erased() ? std::nullopt : profile_violation(*node);
      for (const Alternative& form : unblocking_forms()) {
        if (!violation || !form.is_for(*node, violation->reason)) continue;
        try {
          assumptions.merge(replace_node(model_, *node, form.build, target_));
          has_changed = true;
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the form does not apply to this node
        }
        break;
      }
    }
    shunned_.clear();
    tried_.clear();
    return has_changed;
  }

  std::vector<Problem> blockers(const Graph& graph) const {
    std::vector<Problem> problems;
    for_each_node(graph, [&](const Node& node) {
      if (const std::optional<Violation> violation = profile_violation(node)) {
        problems.push_back({.where = node.place(),
                            .what = violation->what + ", and nnferry has no other form that it takes",
                            .code = Code::kCannotMove});
      }
    });
    return problems;
  }

  Assumptions assumptions;

 private:
  // A form that is being tried, and the operator that it replaces.
  struct Attempt {
    const Alternative* form;
    std::string op_type;
    bool may_keep_operator;
  };

  struct Situation {
    std::string violation;
    std::vector<const Node*> pattern;
    Values values;  // the node's inputs, and the outputs that are used

    bool operator==(const Situation&) const = default;
  };

  std::optional<Violation> profile_violation(const Node& node) const {
    return node.is("Constant") ? std::nullopt : target::why_illegal(*target_.profile, node);
  }

  std::optional<Violation> violation_of(const Node& node) const {
    if (std::optional<Violation> violation = profile_violation(node)) return violation;
    const auto is_shunned = [&](const Value* input) { return shunned_.contains(input); };
    if (std::ranges::any_of(node.inputs(), is_shunned)) return Violation{Violation::Reason::kType};
    return std::nullopt;
  }

  // Users come first, since their new forms may no longer need the producers. Returns whether another sweep
  // may achieve more.
  bool sweep_model(const Graph& graph) {
    const Region whole = {&graph};
    const std::vector<Node*> nodes = whole.nodes();
    bool has_changed = false;
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      if ((*node)->erased()) continue;
      ConstantCache cache;
      const std::optional<Violation> violation = violation_of(**node);
      if (violation && is_new_problem(**node, *violation) && cure(**node, *violation, whole)) {
        has_changed = true;
        continue;
      }
      if (violation) has_changed |= shun_outputs(**node);
      for (const Graph* subgraph : (*node)->subgraphs()) has_changed |= sweep_model(*subgraph);
    }
    return has_changed;
  }

  // A later sweep tries a node again only if something about it has changed, since a vain search is slow.
  bool is_new_problem(const Node& node, const Violation& violation) {
    Situation now = {violation.what, violation.nodes, inputs_of(node)};
    for (Value* output : node.outputs()) {
      if (output != nullptr && output->is_used()) now.values.push_back(output);
    }
    return std::exchange(tried_[&node], now) != now;
  }

  // If a mask or an index cannot be computed, its users may have forms that do without it.
  bool shun_outputs(const Node& node) {
    bool is_new = false;
    for (const Value* output : node.outputs()) {
      if (output != nullptr && (output->fact.dtype == DType::kBool || is_integer(output->fact.dtype)))
        is_new |= shunned_.insert(output).second;
    }
    return is_new;
  }

  // Some runtimes can cast from a type that they cannot compute. Such Casts must move upstream all the same.
  bool shun_for_casts(const Node& node, const Region& region) {
    const std::vector<Node*> added = region.nodes();
    const auto is_added_cast = [&](const Use& use) {
      return use.node->is("Cast") && std::ranges::count(added, use.node) > 0;
    };
    const Value* output = node.output();
    return node.outputs().size() == 1 && !output->is_output() &&
           std::ranges::all_of(output->uses(), is_added_cast) && shun_outputs(node);
  }

  // Makes the nodes of a new form legal, or gives up at the first that cannot be.
  bool legalize_added(const Region& region) {
    for (int count = 0; count < kMaxSweeps; ++count) {
      region.erase_unused();  // what stands for an output that nothing uses
      for (Node* node : region.nodes()) {
        if (!node->erased() && folds_without_growth(*node)) replace_node(model_, *node, folded, target_);
      }
      const std::vector<Node*> nodes = region.nodes();
      bool has_changed = false;
      for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
        if ((*node)->erased()) continue;
        if (const std::optional<Violation> violation = violation_of(**node)) {
          const Attempt& current = attempts_.back();
          if (!current.may_keep_operator && (*node)->op_type == current.op_type) return false;
          has_changed = true;
          if (cure(**node, *violation, region)) continue;
          if (!shun_for_casts(**node, region)) return false;
          break;
        } else {
          const auto is_legalized = [&](const Graph* subgraph) { return legalize_added({subgraph}); };
          if (!std::ranges::all_of((*node)->subgraphs(), is_legalized)) return false;
        }
      }
      if (!has_changed) return true;
    }
    return false;
  }

  // Only the nodes of the region may change, or a trial around it could not be undone.
  static std::vector<Node*> nodes_to_change(Node& node, const Violation& violation, const Region& region) {
    if (violation.nodes.size() < 2) return {&node};
    std::vector<Node*> nodes = region.nodes();
    std::erase_if(nodes, [&](const Node* other) { return std::ranges::count(violation.nodes, other) == 0; });
    return nodes;
  }

  bool cure(Node& node, const Violation& violation, const Region& region) {
    const std::vector<Node*> nodes = nodes_to_change(node, violation, region);
    const auto try_all = [&](bool may_keep_operator) {
      for (const Alternative& form : alternatives()) {
        // A node that an older opset leaves as it is would still match its pattern.
        if (form.older_opset > 0 && may_keep_operator && violation.reason == Violation::Reason::kPattern)
          continue;
        // Casts and Reshapes would only hide a pattern of several nodes, from us but not from the runtime.
        if (violation.nodes.size() > 1 && !may_keep_operator && form.restates_node()) continue;
        for (Node* changed : nodes) {
          const Attempt attempt = {&form, changed->op_type, may_keep_operator || form.moves_upstream};
          if (form.is_for(*changed, violation.reason) && try_form(*changed, attempt)) return true;
        }
      }
      return false;
    };
    // A pattern does not say what is wrong with a node. Forms that cure it by themselves come first, or the
    // cure would be wrapped in those that changed nothing that matters.
    if (violation.reason == Violation::Reason::kPattern && try_all(/*may_keep_operator=*/false)) return true;
    return try_all(/*may_keep_operator=*/true);
  }

  bool is_circular(const Attempt& next) const {
    return !next.form->moves_upstream && std::ranges::any_of(attempts_, [&](const Attempt& outer) {
      return outer.form == next.form && outer.op_type == next.op_type;
    });
  }

  bool try_form(Node& node, const Attempt& attempt) {
    if (attempts_.empty()) dead_ends_ = moves_upstream_ = 0;
    if (attempt.form->moves_upstream && ++moves_upstream_ > kMaxMovesUpstream) return false;
    if (dead_ends_ >= kMaxDeadEnds || attempts_.size() >= kMaxNestedForms || is_circular(attempt))
      return false;
    poll_interrupt();
    spend_work(kWorkOfAStep);

    Assumptions outer = std::exchange(assumptions, {});
    attempts_.push_back(attempt);
    Trial trial(node);
    bool works = builds_legally(trial, *attempt.form);
    works &= !(tests_for_nan(node) && assumptions.contains(Assumption::kFiniteValues));
    if (works) {
      trial.accept();
      outer.merge(assumptions);
    }
    attempts_.pop_back();
    assumptions = std::move(outer);
    return works;
  }

  bool builds_legally(const Trial& trial, const Alternative& form) {
    try {
      if (form.older_opset > 0) {
        move_down_and_up(trial, form.older_opset);
      } else {
        assumptions = replace_node(model_, trial.copy(), form.build, target_);
      }
      if (legalize_added(trial.region())) return true;
      ++dead_ends_;
      return false;
    } catch (const Error&) {
      return false;  // the form does not apply to this node
    }
  }

  void move_down_and_up(const Trial& trial, int older_opset) const {
    move_node(model_, trial.copy(), {older_opset});
    const std::vector<Node*> nodes = trial.region().nodes();
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) move_node(model_, **node, target_);
  }

  const Model& model_;
  const Target& target_;
  std::unordered_set<const Value*> shunned_;  // their users count as illegal
  std::vector<Attempt> attempts_;             // outermost first
  std::unordered_map<const Node*, Situation> tried_;
  int dead_ends_ = 0;
  int moves_upstream_ = 0;
};

}  // namespace

Assumptions legalize(const Model& model, Graph& graph, const Target& target) {
  erase_dead_code(graph);
  FormSearch search(model, target);
  search.legalize_all(graph);
  std::vector<Problem> blockers = search.blockers(graph);
  // A refusal still names the nodes of the model, and not those of the unchecked forms.
  if (!blockers.empty() && search.unblock(graph)) {
    search.legalize_all(graph);
    if (search.blockers(graph).empty()) blockers.clear();
  }
  if (!blockers.empty()) throw Error(ErrorKind::kUnsupported, std::move(blockers));
  return std::move(search.assumptions);
}

std::string note_on(Assumption assumption, const target::Profile& profile) {
  const std::string name = printable(profile.name);
  switch (assumption) {
    case Assumption::kFiniteValues:
      return fmt::format(
          "for {}, comparisons or selections became arithmetic, which needs their values to be finite", name);
    case Assumption::kFiniteScores:
      return fmt::format(
          "for {}, attention no longer turns NaN into 0; masks work as before, but the scores must be finite",
          name);
    case Assumption::kIntegersFitFloat:
      return fmt::format("for {}, some integers are computed as floats, which is exact up to 16777216", name);
    case Assumption::kIntegersFitInt32:
      break;
  }
  return fmt::format("for {}, some integers are computed as int32, and must fit that type", name);
}

}  // namespace nnferry::opset
