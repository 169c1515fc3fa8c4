// The interpreter and the engine. An input is an ONNX file. The defaults of its inputs are taken off and fed,
// so that they are fuzzed too, and its other inputs are generated.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/io/model_file.h"
#include "engine/session.h"
#include "harness.h"
#include "interp/interpreter.h"
#include "kernels/simd/instruction_set.h"
#include "verify/outputs/compare.h"
#include "verify/samples/sampler.h"

namespace nnferry::fuzzing {
namespace {

Feeds take_defaults(const Graph& graph) {
  Feeds feeds;
  for (const Port& port : graph.inputs()) {
    if (port.value->initializer == nullptr) continue;
    feeds.push_back({port.value->name(), port.value->initial_tensor()});
    port.value->initializer.reset();
  }
  return feeds;
}

// Reads every element.
void inspect_all(const std::vector<Datum>& outputs) {
  for (const Datum& output : outputs) compare(output, output);
}

}  // namespace

void fuzz(const Bytes& input) {
  const auto model = std::make_shared<Model>(load_model({.contents = input}).model);
  Dice dice(model->model_version);
  Feeds feeds;
  if (!model->graph->required_inputs().empty()) feeds = generate_inputs(*model, 1 + dice.below(3));
  for (NamedDatum& feed : take_defaults(*model->graph)) feeds.push_back(std::move(feed));

  attempt([&] { inspect_all(Interpreter(*model).run(feeds)); });

  static const std::vector<std::string> instruction_sets = kernels::instruction_sets();
  const kernels::ScopedInstructionSet instruction_set(dice.among(instruction_sets));
  const Session session(model, {.threads = dice.one_in(8) ? 2 : 1});
  // The second run is on the weights that the first has packed.
  for (int run = 0; run < 2; ++run) inspect_all(session.run(feeds));
}

}  // namespace nnferry::fuzzing
