// The commands that examine and rewrite a model, with their verification. An input is an ONNX file, whose
// `model_version` chooses the command and its options.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "api/commands/diff.h"
#include "api/commands/infer.h"
#include "api/commands/inspect.h"
#include "api/commands/rewrite.h"
#include "formats/onnx/onnx_binary.h"
#include "harness.h"
#include "opset/move_model.h"

namespace nnferry::fuzzing {
namespace {

// Of one node of the main graph: its operator, and the name of its first output.
struct Boundary {
  std::string op_type;
  std::string value;
};

Boundary some_landmark(const Graph& graph, Dice& dice) {
  std::vector<Boundary> boundaries;
  for (const Node& node : graph.nodes()) {
    if (node.output() != nullptr) boundaries.push_back({node.op_type, node.output()->name()});
  }
  return boundaries.empty() ? Boundary{} : dice.among(boundaries);
}

int some_opset(Dice& dice) {
  return opset::kOldestTarget + static_cast<int>(dice.below(newest_opset() - opset::kOldestTarget + 1));
}

Source with_free_batch(Source source) {
  for (const Port& port : source.model->graph->inputs()) {
    if (!port.declared.type.shape || port.declared.type.shape->empty()) continue;
    std::string dims = "batch";
    for (const DeclaredDim& dim : std::span(*port.declared.type.shape).subspan(1))
      dims += "," + std::to_string(dim.size.value_or(2));
    source.inputs = {parse_shape_choice(port.value->name() + "=" + dims)};
    break;
  }
  return source;
}

void run_some_command(const Source& source, Dice& dice) {
  const Boundary boundary = some_landmark(*source.model->graph, dice);
  switch (dice.below(16)) {
    case 0:
      inspect(source, {.path = scratch_path("drawing.dot")});
      diff(source, {.other = source});
      break;
    case 1:
      extract(source, dice.one_in(2) ? RewriteOptions{.from = {boundary.value}}
                                     : RewriteOptions{.to = {boundary.value}});
      break;
    case 2:
      convert(source, {.float16 = true});
      break;
    case 3:
      convert(with_free_batch(source), {});
      break;
    case 4:
    case 5:
      convert(source, {.opset = some_opset(dice), .without = {boundary.op_type}});
      break;
    case 6:
    case 7:
    case 8:
      convert(source, {.output_path = scratch_path("net-symbol.json")});
      break;
    case 9:
    case 10:
    case 11:
      encode_onnx(*simplify_file(source, {.keep_defaults = dice.one_in(2)}).model);
      break;
    default:
      encode_onnx(*convert(source, {.opset = some_opset(dice)}).model);
  }
}

}  // namespace

void fuzz(const Bytes& input) {
  const Source source = {.model = std::make_shared<const Model>(load_model({.contents = input}).model)};
  attempt([&] { check(source); });
  attempt([&] { infer(source, ""); });
  Dice dice(source.model->model_version);
  run_some_command(source, dice);
}

}  // namespace nnferry::fuzzing
