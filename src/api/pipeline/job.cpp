#include "api/pipeline/job.h"

#include <utility>

#include "api/io/save_model.h"
#include "base/text.h"
#include "ir/clone.h"
#include "rewrite/cut.h"
#include "verify/runs/graph_run.h"
#include "verify/runs/independent_run.h"

namespace nnferry {

GivenSamples translated(GivenSamples samples, const PortChanges& inputs) {
  samples.load = [inputs, load = samples.load](size_t index) { return inputs.to_result(load(index)); };
  return samples;
}

int Job::own_opset() const {
  // For a model of ai.onnx.ml alone. It is the first opset that compares strings, which encoders may need.
  constexpr int kOpsetIfNoneIsImported = 19;
  if (loaded.format == Format::kMxnet && !names_checkpoint(options.output_path))
    return mxnet::kDefaultTargetOpset;
  return static_cast<int>(imported_opset(loaded.model.opsets).value_or(kOpsetIfNoneIsImported));
}

void Job::replace_model(Model result) {
  if (!original) original = std::move(loaded.model);
  loaded.model = std::move(result);
  was_changed = true;
  validity.reset();
}

void Job::forget_original() {
  earlier_change = change_since_source();
  checking.samples = samples_of_result();
  checking.relation = Relation::kRewritten;
  checking.interface = {};
  original.reset();
}

InterfaceChange Job::change_since_source() const {
  InterfaceChange change = earlier_change;
  change.append(checking.interface);
  return change;
}

GivenSamples Job::samples_of_result() const {
  if (checking.samples.count == 0) return checking.samples;
  if (checking.relation != Relation::kPiece) return translated(checking.samples, checking.interface.inputs);
  const auto whole = std::make_shared<const Model>(clone(original.value()));
  const auto values = values_by_name(*whole->graph);
  Values starts;
  for (const Value* input : loaded.model.graph->required_inputs()) starts.push_back(values.at(input->name()));

  GivenSamples inner = checking.samples;
  inner.load = [whole, starts, load = checking.samples.load](size_t index) {
    Runner runner(*whole);
    const std::vector<Datum> found =
        IndependentRun(runner, *whole->graph).values(bind_inputs(*whole->graph, load(index)), starts);
    Feeds feeds;
    for (size_t position = 0; position < starts.size(); ++position) {
      if (found[position].omitted())
        unsupported("the whole model cannot be run up to {}; leave out {}", quote(starts[position]->name()),
                    Option::kInputs);
      feeds.push_back({starts[position]->name(), found[position]});
    }
    return feeds;
  };
  return inner;
}

}  // namespace nnferry
