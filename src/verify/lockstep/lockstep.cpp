#include "verify/lockstep/lockstep.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "base/codes.h"
#include "base/progress.h"
#include "base/text.h"
#include "ir/traversal.h"
#include "verify/lockstep/bodies.h"
#include "verify/rounding/node_rounding.h"
#include "verify/runs/graph_run.h"

namespace nnferry {
namespace {

std::set<std::string> readers_of(const Value& value) {
  std::set<std::string> readers;
  for (const Use& use : value.uses()) readers.insert(use.node->op_type);
  return readers;
}

// Steps through the second graph, and runs the first only as far as the next comparison needs.
class LockstepRun {
 public:
  LockstepRun(LockstepSide first, LockstepSide second, const LockstepRules& rules)
      : first_(std::move(first)),
        second_(std::move(second)),
        rules_(rules),
        first_run_(first_.graph, std::move(first_.given)),
        second_run_(second_.graph, std::move(second_.given)) {
    find_matches();
  }

  Lockstep run() {
    Progress progress("verifying", second_.graph.node_count());
    forward_inputs();
    for (const Node* node : sorted_nodes(second_.graph)) {
      if (!step(*node)) break;
      progress.advance();
    }
    // A failure of the second graph counts only on a sample that the first accepts.
    awaited_.clear();
    for (const Node* node : sorted_nodes(first_.graph)) {
      if (!first_run_.has_run(*node)) run_first(*node);
    }
    for (size_t pair = 0; pair < first_.outputs.size(); ++pair)
      finish_output(first_.outputs[pair], second_.outputs[pair]);
    return std::move(result_);
  }

 private:
  void find_matches() {
    std::unordered_map<std::string_view, Value*> by_name;
    const auto pair_up = [&](Value* a, const Value* b) {
      if (rules_.unmatched.contains(b->name())) return;
      const bool are_computed =
          a->producer() && b->producer() && &a->graph() == &first_.graph && &b->graph() == &second_.graph;
      if (are_computed && !matches_.contains(b) && awaited_.emplace(a, nullptr).second) matches_[b] = a;
    };
    for (size_t pair = 0; pair < first_.outputs.size(); ++pair)
      pair_up(first_.outputs[pair], second_.outputs[pair]);
    for (const Node& node : first_.graph.nodes()) {
      for (Value* output : node.outputs()) {
        if (output != nullptr) by_name[output->name()] = output;
      }
    }
    for (const Node& node : second_.graph.nodes()) {
      for (const Value* output : node.outputs()) {
        if (output != nullptr && by_name.contains(output->name()))
          pair_up(by_name.at(output->name()), output);
      }
    }
  }

  // Cached, since a node may have very many outputs.
  size_t position_of(const Value& output) {
    const auto outputs = output.producer()->outputs();
    if (outputs.front() == &output) return 0;
    if (!positions_.contains(&output)) {
      for (size_t position = 0; position < outputs.size(); ++position)
        positions_[outputs[position]] = position;
    }
    return positions_.at(&output);
  }

  void forward_inputs() {
    // Collect or register every source before running a node, since a node may free a graph input or compute
    // another source.
    for (const auto& [input, source] : second_.forwarded) {
      if (source->producer() != nullptr) {
        awaited_.emplace(source, nullptr);
      } else {
        result_.forwarded.push_back({input->name(), first_run_.get(source)});
      }
    }
    for (const auto& [input, source] : second_.forwarded) {
      if (source->producer() != nullptr)
        result_.forwarded.push_back({input->name(), evaluation_of(*source).outputs[position_of(*source)]});
      second_run_.set(input, *find_named(result_.forwarded, input->name()));
    }
  }

  // Runs a node. Its outputs count as random if an operand is, up to the next matching value, where the
  // graphs are resynchronized.
  Evaluation evaluate(Runner& runner, const Node& node, Bindings operands) {
    Evaluation done = runner.evaluate(node, std::move(operands));
    for (const auto& [value, datum] : done.operands)
      done.random = done.random || random_values_.contains(value);
    for (const Value* output : node.outputs()) {
      if (done.random && !awaited_.contains(output) && !matches_.contains(output))
        random_values_.insert(output);
    }
    if (done.obstacle) result_.gaps.push_back(*done.obstacle);
    result_.has_made_up_values = result_.has_made_up_values || done.obstacle || done.random;
    return done;
  }

  [[gnu::noinline]] void run_first(const Node& node) {
    const auto done =
        std::make_shared<Evaluation>(evaluate(first_.runner, node, first_run_.take_operands(node)));
    for (size_t position = 0; position < node.outputs().size(); ++position) {
      const Value* output = node.output(position);
      if (output == nullptr) continue;
      if (done->obstacle && awaited_.contains(output)) done->outputs[position] = rules_.stand_in(*output);
      if (awaited_.contains(output)) awaited_[output] = done;
      first_run_.set(output, done->outputs[position]);
    }
  }

  const Evaluation& evaluation_of(const Value& match) {
    std::vector<const Node*> pending = {match.producer()};
    while (!pending.empty()) {
      const Node& node = *pending.back();
      const size_t depth = pending.size();
      for (const Value* value : dependencies_of(node)) {
        const Node* producer = &value->graph() == &first_.graph ? value->producer() : nullptr;
        if (producer != nullptr && !first_run_.has_run(*producer)) pending.push_back(producer);
      }
      if (pending.size() > depth) continue;
      if (!first_run_.has_run(node)) run_first(node);
      pending.pop_back();
    }
    return *awaited_.at(&match);
  }

  // False if the node failed.
  bool step(const Node& node) {
    const auto matched =
        std::ranges::find_if(node.outputs(), [&](const Value* output) { return matches_.contains(output); });
    const Evaluation* counterpart =
        matched != node.outputs().end() ? &evaluation_of(*matches_.at(*matched)) : nullptr;
    const bool has_bodies = !second_.runner.bodies_of(node).empty();
    Evaluation done = {&node};
    try {
      done.operands = second_run_.take_operands(node);
      if (counterpart != nullptr && !has_bodies && does_the_same(*counterpart, node, done.operands)) {
        done.outputs = counterpart->outputs;
      } else {
        done = evaluate(second_.runner, node, std::move(done.operands));
      }
    } catch (const Error& error) {
      result_.cause = result_.failure = failure_of_second(error.at(node.place()));
      return false;
    }

    release_weights(done.operands);
    std::optional<size_t> cause;
    for (const auto& [value, datum] : done.operands) {
      if (causes_.contains(value)) cause = std::min(cause.value_or(SIZE_MAX), causes_.at(value));
    }
    const Conditions conditions = note_conditions(counterpart, done);
    const size_t known_divergences = result_.divergences.size();
    const bool bodies_agree =
        has_bodies && counterpart != nullptr &&
        compare_bodies(first_.runner, *counterpart, second_.runner, done, rules_, conditions, result_);
    if (!cause && result_.divergences.size() > known_divergences) cause = known_divergences;

    for (size_t position = 0; position < node.outputs().size(); ++position) {
      Value* output = node.output(position);
      if (output == nullptr) continue;
      if (cause) causes_[output] = *cause;
      second_run_.set(output, matches_.contains(output) ? compare_and_resync(*output, done, bodies_agree)
                                                        : done.outputs[position]);
    }
    for (const Value* output : node.outputs()) {
      if (matches_.contains(output)) awaited_.erase(matches_.at(output));
    }
    return true;
  }

  // Tracks the conditions that may differ between unrelated models. Two comparisons can be false on every
  // sample and still have different thresholds. nnferry's own rewrites never change a threshold.
  Conditions note_conditions(const Evaluation* counterpart, const Evaluation& done) {
    if (rules_.strict) return Conditions::kAlike;
    const Node& node = *done.node;
    const bool reads_doubt = std::ranges::any_of(
        node.inputs(), [&](const Value* input) { return conditions_in_doubt_.contains(input); });
    if (node.output() != nullptr && node.output()->fact.dtype == DType::kBool &&
        !node.output()->fact.constant) {
      const bool is_alike = counterpart != nullptr && counterpart->node->op_type == node.op_type &&
                            has_same_inputs(*counterpart, node, done.operands);
      if (reads_doubt || !is_alike) conditions_in_doubt_.insert(node.output());
    }
    return reads_doubt ? Conditions::kInDoubt : Conditions::kAlike;
  }

  // Compares a value with its match in the first graph, and returns what the second graph continues from.
  [[gnu::noinline]] Datum compare_and_resync(Value& value, const Evaluation& done, bool bodies_agree) {
    Value& match = *matches_.at(&value);
    const Evaluation& original = evaluation_of(match);
    const Datum& expected = original.outputs[position_of(match)];
    const Datum& own = done.outputs[position_of(value)];
    if (value.is_output()) own_outputs_[&value] = own;
    if (own.omitted() || expected.omitted() || original.obstacle)
      return own.omitted() || original.obstacle ? expected : own;
    ++result_.compared_values;
    if (identical(expected, own)) {
      causes_.erase(&value);
      return expected;
    }

    const Datum actual = in_type_of(expected, own);
    const DType dtype = coarser_type(expected, own);
    const Tolerance tolerance = rules_.loose.value_or(local_tolerance(dtype));
    Comparison comparison = compare(expected, actual, tolerance);
    const bool same_form = have_one_form(expected, actual);
    if (same_form && (original.random || done.random)) return expected;
    const bool follows_divergence = causes_.contains(&value);
    const bool is_close =
        comparison.agrees() || (same_form && bodies_agree) ||
        (!follows_divergence &&
         (rounding_explains(first_.runner, original, position_of(match), actual, tolerance) ||
          rounding_explains(second_.runner, done, position_of(value), expected, tolerance)));
    if (!is_close && !rules_.strict && !rules_.loose)
      comparison = compare(expected, actual, default_tolerance(dtype));

    // Optimizers move QuantizeLinear across a value but keep the value's name, so it may then mean something
    // else.
    const std::set<std::string> readers = readers_of(value);
    const bool used_alike = same_form && readers == readers_of(match) && !readers.contains("QuantizeLinear");
    if (is_close || comparison.agrees()) {
      causes_.erase(&value);
    } else {
      causes_.emplace(&value, result_.divergences.size());
      const std::string what = fmt::format("{} differs: {}", quote(match.name()), comparison.mismatch);
      const Problem problem = {original.node->place(), what, {}, Code::kValueDiffers};
      result_.divergences.push_back({&match, &value, problem, comparison, used_alike});
    }
    if (!is_close && !(rules_.resync == Resync::kWhereUsedAlike && used_alike)) return own;
    result_.was_resynced = result_.was_resynced || !value.uses().empty();
    return in_type_of(own, expected);
  }

  [[gnu::noinline]] void finish_output(Value* ours, Value* theirs) {
    const Datum& expected = result_.expected.emplace_back(first_run_.get(ours));
    Datum& actual = result_.actual.emplace_back();
    if (result_.failure) return;
    actual = own_outputs_.contains(theirs) ? own_outputs_.at(theirs) : second_run_.get(theirs);
    if (expected.omitted() || actual.omitted() || rules_.unmatched.contains(theirs->name())) return;
    const bool was_compared = matches_.contains(theirs) && matches_.at(theirs) == ours;
    if (!was_compared) {
      ++result_.compared_values;
      const Tolerance tolerance = rules_.loose.value_or(default_tolerance(coarser_type(expected, actual)));
      const Comparison comparison = compare(expected, in_type_of(expected, actual), tolerance);
      if (comparison.agrees()) return;
      causes_.emplace(theirs, result_.divergences.size());
      const Problem problem = {
          "output " + quote(ours->name()), comparison.mismatch, {}, Code::kOutputDiffers};
      result_.divergences.push_back({ours, theirs, problem, comparison});
    }
    if (!result_.cause && causes_.contains(theirs))
      result_.cause = result_.divergences[causes_.at(theirs)].problem;
  }

  LockstepSide first_;
  LockstepSide second_;
  const LockstepRules& rules_;
  GraphRun first_run_;
  GraphRun second_run_;
  std::unordered_map<const Value*, Value*> matches_;  // from the second graph to the first
  // The matches in the first graph that are still to be compared, each with its evaluation once that has run.
  std::unordered_map<const Value*, std::shared_ptr<const Evaluation>> awaited_;
  std::unordered_set<const Value*> random_values_;
  std::unordered_set<const Value*> conditions_in_doubt_;
  std::unordered_map<const Value*, size_t> causes_;  // the first divergence that reaches a value
  Bindings own_outputs_;                             // of the second graph, before resynchronizing
  std::unordered_map<const Value*, size_t> positions_;

  Lockstep result_;
};

}  // namespace

Problem failure_of_second(const Error& error) {
  const Problem& failure = error.problems().front();
  return {failure.where, "it fails where the other model runs: " + failure.what, {}, Code::kResultFails};
}

Lockstep run_in_lockstep(LockstepSide first, LockstepSide second, const LockstepRules& rules) {
  // This recurses through bodies, so the large locals stay off the stack, here and in the noinline functions.
  return std::make_unique<LockstepRun>(std::move(first), std::move(second), rules)->run();
}

}  // namespace nnferry
