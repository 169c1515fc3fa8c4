#include "verify/compare_rows.h"

#include <algorithm>
#include <map>

#include "base/codes.h"
#include "base/text.h"
#include "ir/traversal.h"
#include "ops/tensor/movement.h"
#include "verify/runs/graph_run.h"
#include "verify/samples/sampler.h"

namespace nnferry {
namespace {

using simplify::BatchPlace;
using simplify::FreedModel;

// One run of a model that advances on demand.
class Stepper {
 public:
  Stepper(Runner& runner, const Graph& graph, const Feeds& feeds)
      : runner_(runner), run_(graph, bind_inputs(graph, feeds)), nodes_(sorted_nodes(graph)) {
    for (size_t index = 0; index < nodes_.size(); ++index) {
      for (const Value* output : nodes_[index]->outputs()) {
        if (output != nullptr) values_[output->name()] = {output, index};
      }
    }
  }

  // Omitted where the model lacks the value, or could not compute it.
  Datum compute(const std::string& name, Findings& gaps) {
    const auto entry = values_.find(name);
    if (entry == values_.end()) return {};
    const auto [value, index] = entry->second;
    for (; next_ <= index; ++next_) {
      const Node& node = *nodes_[next_];
      const Evaluation done = runner_.evaluate(node, run_.take_operands(node));
      if (done.obstacle) gaps.add(*done.obstacle);
      if (done.random) gaps.add(random_node(node));
      latest_.clear();
      for (size_t position = 0; position < done.outputs.size(); ++position) {
        const Value* output = node.output(position);
        if (output != nullptr)
          run_.set(output, latest_[output] = done.random ? Datum() : done.outputs[position]);
      }
    }
    return value->is_output() ? run_.get(value) : latest_[value];
  }

 private:
  Runner& runner_;
  GraphRun run_;
  std::vector<Node*> nodes_;
  std::map<std::string, std::pair<const Value*, size_t>> values_;
  size_t next_ = 0;
  Bindings latest_;
};

Feeds joined(const FreedModel& freed, const std::vector<Feeds>& runs) {
  Feeds all = runs.front();
  for (NamedDatum& feed : all) {
    if (!freed.places.contains(feed.name)) continue;
    std::vector<Tensor> parts;
    for (const Feeds& run : runs) parts.push_back(find_named(run, feed.name)->tensor());
    feed.datum = concatenate(parts, freed.places.at(feed.name).axis);
  }
  return all;
}

// The part of the batched value `all` that belongs to one of `count` runs, shaped like `expected`. Returns
// `all` itself if it has no batch axis.
Datum rows_of(const Datum& all, const Datum& expected, std::optional<BatchPlace> place, int64_t run,
              int64_t count) {
  if (all.kind() != expected.kind()) return all;
  if (all.kind() == Kind::kSequence) {
    const bool grows = all.length() == count * expected.length();
    if (!grows && all.length() != expected.length()) return all;
    std::vector<Datum> items;
    for (int64_t i = 0; i < expected.length(); ++i) {
      items.push_back(grows && count > 1 ? all.item(run * expected.length() + i)
                                         : rows_of(all.item(i), expected.item(i), {}, run, count));
    }
    return Datum::sequence(all.dtype(), std::move(items));
  }
  if (all.kind() != Kind::kTensor || all.tensor().size() != count * expected.tensor().size()) return all;
  const Tensor& tensor = all.tensor();
  const Ints& shape = expected.tensor().shape();
  if (tensor.size() == 0) return expected;
  if (count == 1) return tensor.rank() > std::ssize(shape) ? tensor.reshaped(shape) : tensor;
  const int64_t axis =
      place ? place->axis : std::ranges::mismatch(tensor.shape(), shape).in1 - tensor.shape().begin();
  int64_t ahead = place ? place->outer.constant().value_or(1) : 1;
  for (int64_t before = 0; before < axis; ++before) ahead *= tensor.dim(before);
  if (expected.tensor().size() % ahead != 0) return all;
  return narrow(tensor.reshaped({ahead, count, expected.tensor().size() / ahead}), 1, run, 1).reshaped(shape);
}

// The freed model on the first `count` runs.
struct RowRun {
  Stepper stepper;
  int64_t count;
};

class RowComparer {
 public:
  RowComparer(const Model& original, const FreedModel& freed, const std::vector<Feeds>& runs)
      : original_(original), freed_(freed), first_(original), second_(freed.model) {
    for (const Feeds& run : runs) singles_.emplace_back(first_, *original.graph, run);
    trials_.push_back({{second_, *freed.model.graph, runs.front()}, 1});
    if (runs.size() > 1)
      trials_.push_back({{second_, *freed.model.graph, joined(freed, runs)}, std::ssize(runs)});
    for (const Port& port : original.graph->inputs()) {
      const Datum* given = find_named(runs.front(), port.value->name());
      if (given == nullptr || given->kind() != Kind::kTensor || !port.declared.type.shape) continue;
      const auto& declared = *port.declared.type.shape;
      for (size_t axis = 0; axis < declared.size(); ++axis) {
        if (declared[axis].name) free_sizes_[*declared[axis].name] = given->tensor().shape().at(axis);
      }
    }
  }

  // Returns how many outputs were compared.
  size_t run() {
    for (const Node* node : sorted_nodes(*original_.graph)) {
      for (const Value* output : node->outputs()) {
        if (output != nullptr && output->is_used()) compare_value(*node, *output);
      }
    }
    return compared_outputs_;
  }

  Findings gaps;

 private:
  std::optional<BatchPlace> place_of(const Value& value) const {
    const auto entry = freed_.places.find(value.name());
    if (entry == freed_.places.end()) return std::nullopt;
    const Dim outer = entry->second.outer.substitute([&](const std::string& name) {
      return free_sizes_.contains(name) ? std::optional<Dim>(free_sizes_.at(name)) : std::nullopt;
    });
    return outer.is_constant() ? std::optional<BatchPlace>({entry->second.axis, outer}) : std::nullopt;
  }

  Datum compute(RowRun& trial, const Value& value) {
    try {
      return trial.stepper.compute(value.name(), gaps);
    } catch (const Error& error) {
      const Problem& problem = error.problems().front();
      throw Error(ErrorKind::kUnsupported,
                  std::vector<Problem>{{problem.where, "it needs the old sizes: " + problem.what,
                                        simplify::keep_the_batch(), Code::kMixesSamples}});
    }
  }

  void compare_value(const Node& node, const Value& value) {
    std::vector<Datum> expected;
    for (Stepper& single : singles_) expected.push_back(single.compute(value.name(), gaps));
    const std::optional<BatchPlace> place = place_of(value);
    for (RowRun& trial : trials_) {
      const Datum all = compute(trial, value);
      if (all.omitted() || expected.front().omitted()) return;
      if (!place && !value.is_output()) continue;
      for (int64_t run = 0; run < trial.count; ++run) {
        const Comparison result =
            compare(expected[run], rows_of(all, expected[run], place, run, trial.count));
        if (result.agrees()) continue;
        const std::string finding =
            trial.count > 1 ? "it mixes the samples of a batch" : "it cannot be freed";
        if (!first_difference_) {
          first_difference_ = {node.place(),
                               fmt::format("{}: {} differs from run {} of the original ({})", finding,
                                           quote(value.name()), run + 1, result.mismatch),
                               simplify::keep_the_batch(), Code::kMixesSamples};
        }
        // Integers may rightly differ, as indices into the whole batch do. So a difference counts only once
        // it reaches a float or an output.
        if (value.is_output() || is_float(all.dtype()))
          throw Error(ErrorKind::kUnsupported, std::vector<Problem>{*first_difference_});
      }
    }
    if (value.is_output()) ++compared_outputs_;
  }

  const Model& original_;
  const FreedModel& freed_;
  Runner first_;
  Runner second_;
  std::vector<Stepper> singles_;
  std::vector<RowRun> trials_;
  std::map<std::string, int64_t> free_sizes_;
  std::optional<Problem> first_difference_;
  size_t compared_outputs_ = 0;
};

}  // namespace

Verification compare_rows(const Model& original, const FreedModel& freed, const std::vector<Feeds>& runs,
                          std::string_view origin) {
  RowComparer comparer(original, freed, runs);
  const size_t outputs = comparer.run();
  Verification report = {.gaps = comparer.gaps};
  if (outputs == 0) {
    report.gaps.add(Code::kOutputNotCompared, "the numbers, since no output could be computed");
    return report;
  }
  report.checked.add(Code::kOutputsAgree,
                     fmt::format("at the old sizes it agrees with the original on {} inputs, {}", origin,
                                 describe(runs.front())));
  if (runs.size() > 1) {
    report.checked.add(Code::kOutputsAgree, fmt::format("on {} it gives the rows of {} runs of the original",
                                                        describe(joined(freed, runs)), runs.size()));
  }
  return report;
}

}  // namespace nnferry
