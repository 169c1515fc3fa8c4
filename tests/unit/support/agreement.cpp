#include "support/agreement.h"

#include <random>

#include "formats/onnx_text/onnx_text.h"
#include "interp/interpreter.h"
#include "support/seeds.h"
#include "verify/outputs/compare.h"

namespace nnferry {
namespace {

Tensor uniform(const Ints& shape, float low, float high) {
  static std::minstd_rand random;
  std::vector<float> values(element_count(shape));
  for (float& value : values) value = std::uniform_real_distribution<float>(low, high)(random);
  return Tensor::of(shape, std::move(values));
}

Ints declared_sizes(const Port& port) {
  Ints sizes;
  for (const DeclaredDim& dim : port.declared.type.shape.value()) sizes.push_back(dim.size.value());
  return sizes;
}

}  // namespace

std::shared_ptr<const Model> seeded_model(const std::string& graph, int opset) {
  const std::string header = "<ir_version: 8, opset_import: [\"\": " + std::to_string(opset) +
                             ", \"local\": 1, \"com.microsoft\": 1]> g ";
  auto model = std::make_shared<Model>(parse_onnx_text(header + graph));
  for (size_t position = model->graph->inputs().size(); position-- > 0;) {
    const Port port = model->graph->inputs()[position];
    const char initial = port.value->name().front();
    if (initial != 'w' && initial != 'v') continue;
    model->graph->set_initializer(port.value,
                                  StoredTensor{uniform(declared_sizes(port), initial == 'v' ? 0.5F : -1, 1)});
    model->graph->remove_input(position);
  }
  record_seed(*model);
  return model;
}

Tensor seeded(const Ints& shape) { return uniform(shape, -1, 1); }

Feeds seeded_feeds(const Model& model) {
  Feeds feeds;
  for (const Port& port : model.graph->inputs()) {
    if (port.value->has_initializer()) continue;
    feeds.push_back({port.value->name(), seeded(declared_sizes(port)).cast(port.declared.type.dtype)});
  }
  return feeds;
}

std::string steps_of(const Session& session, const Feeds& feeds) {
  std::string steps;
  for (const StepProfile& step : session.profile(feeds).steps) {
    if (!steps.empty()) steps += ' ';
    if (step.kernel == "transpose") {
      steps += step.op == "(to channels last)" ? ">" : "<";
    } else {
      steps += step.reference ? "[" + step.op + "]" : step.op;
    }
  }
  return steps;
}

testing::AssertionResult agrees(const Session& session, const Model& model, const Feeds& feeds) {
  const std::vector<Datum> expected = Interpreter(model).run(feeds);
  const std::vector<Datum> actual = session.run(feeds);
  for (size_t position = 0; position < expected.size(); ++position) {
    const Comparison comparison = compare(expected[position], actual.at(position), Tolerance{});
    const bool is_near =
        is_float(expected[position].dtype()) && comparison.largest_error <= 1e-5 * comparison.peak;
    if (!comparison.agrees() && !is_near)
      return testing::AssertionFailure() << "output " << position << ": " << comparison.mismatch;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult runs_as(const std::string& steps, const std::string& graph, int opset) {
  const std::shared_ptr<const Model> model = seeded_model(graph, opset);
  const Session session(model);
  const Feeds feeds = seeded_feeds(*model);
  const std::string taken = steps_of(session, feeds);
  if (taken != steps) return testing::AssertionFailure() << "the steps are: " << taken;
  return agrees(session, *model, feeds);
}

}  // namespace nnferry
