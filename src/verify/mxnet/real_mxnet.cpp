#include "verify/mxnet/real_mxnet.h"

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "base/codes.h"
#include "base/process/python_child.h"
#include "base/text.h"
#include "formats/numpy/npy.h"
#include "interp/interpreter.h"
#include "mxnet/provenance.h"
#include "verify/outputs/compare.h"
#include "verify/runs/runner.h"

namespace nnferry {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kScript =
#include "real_mxnet.py.inc"
    ;
constexpr std::chrono::minutes kTimeLimit(15);

std::shared_ptr<PythonChild> start_mxnet(const std::string& python) {
  try {
    return std::make_shared<PythonChild>(python, kScript);
  } catch (const Error& error) {
    throw Error(ErrorKind::kBadInput,
                fmt::format("{} cannot run MXNet: {}", quote(python), error.problems().front().what),
                advise("give {} the path of a Python 3 in which `import mxnet` works, as it does in Python "
                       "3.11 after `pip install mxnet==1.9.1 'numpy<1.24'`",
                       Option::kPython));
  }
}

// Advice for the layers that have a known reason to differ.
Remedy remedy_for(const mxnet::Origin& layer) {
  if (layer.keeps_old_meaning) {
    return "nnferry computes this layer as the old MXNet that saved it did; to follow this MXNet instead, "
           "load the graph there and save it again";
  }
  if (layer.place.op == "topk" || layer.place.op == "argsort") {
    return advise(
        "MXNet orders equal values arbitrarily, and ONNX by their index; if that is the cause and does not "
        "matter, verify on data without ties, with {}",
        Option::kInputs);
  }
  if (layer.place.op.starts_with("_sg_") || layer.place.op.find("quantize") != std::string::npos) {
    return advise("rounding can move a quantized value by one step; accept that with {}", Option::kTolerance);
  }
  return {};
}

// The values of the main graph that depend on a random draw.
std::unordered_set<const Value*> random_values(const Graph& graph) {
  std::unordered_set<const Value*> values;
  const auto is_drawn = [&](const Value* value) { return values.contains(value); };
  for (const Node& node : graph.nodes()) {
    if (is_random(node) || std::ranges::any_of(node.inputs(), is_drawn))
      values.insert(node.outputs().begin(), node.outputs().end());
  }
  return values;
}

// A checkpoint in MXNet.
class MxnetSession {
 public:
  MxnetSession(std::shared_ptr<PythonChild> child, std::string name, Checkpoint checkpoint)
      : child_(std::move(child)), name_(std::move(name)), checkpoint_(std::move(checkpoint)) {}

  std::vector<Datum> outputs(const Feeds& inputs) {
    if (origins_.empty()) load(inputs);
    run(origins_, inputs);
    std::vector<Datum> outputs;
    for (size_t position = 0; position < origins_.size(); ++position) outputs.push_back(result(position));
    return outputs;
  }

  std::optional<Problem> first_difference(const Feeds& inputs) {
    if (origins_.empty()) load(inputs);
    const auto [model, provenance] = translate(inputs, mxnet::Ends::kAtEveryLayer);
    Feeds needed;
    for (const Value* input : model.graph->required_inputs()) {
      if (const Datum* given = find_named(inputs, input->name())) needed.push_back({input->name(), *given});
    }
    const std::vector<Datum> ours = Interpreter(model).run(needed);
    run(provenance.outputs, inputs);
    const std::unordered_set<const Value*> random = random_values(*model.graph);
    for (size_t position = 0; position < ours.size(); ++position) {
      if (random.contains(model.graph->output(position))) continue;
      const Comparison comparison = compare(result(position), ours[position]);
      if (comparison.agrees()) continue;
      const mxnet::Origin& layer = provenance.outputs[position];
      return Problem{
          layer.place,
          fmt::format("it is the first layer that differs from {}: {}", name_, comparison.mismatch),
          remedy_for(layer), Code::kValueDiffers};
    }
    return std::nullopt;
  }

 private:
  std::vector<Bytes> call(std::string_view function, std::vector<std::string_view> arguments) {
    try {
      return child_->call(function, std::move(arguments), kTimeLimit);
    } catch (const Error& error) {
      throw Error(ErrorKind::kUnsupported,
                  fmt::format("{} cannot run the checkpoint: {}", name_, error.problems().front().what), {},
                  Code::kMxnetNotRun);
    }
  }

  mxnet::Traced translate(const Feeds& inputs, mxnet::Ends ends) const {
    mxnet::ImportOptions options = checkpoint_.options;
    for (const NamedDatum& input : inputs)
      options.shapes_at_hand.push_back({input.name, shape_of(input.datum.tensor().shape())});
    return mxnet::import_traced(*files_, options, ends);
  }

  void load(const Feeds& inputs) {
    files_ = checkpoint_.open();
    const mxnet::Provenance provenance = translate(inputs, mxnet::Ends::kAsChosen).provenance;
    call("load", {files_->symbol().view, provenance.weights_file.view, Json(provenance.live_nodes).dump()});
    origins_ = provenance.outputs;
  }

  void run(const std::vector<mxnet::Origin>& wanted, const Feeds& inputs) {
    Json heads = Json::array();
    for (const mxnet::Origin& origin : wanted) heads.push_back({origin.edge.node, origin.edge.output});
    std::vector<std::string> arguments = {heads.dump()};
    for (const NamedDatum& input : inputs) {
      arguments.push_back(input.name);
      arguments.push_back(to_npy(input.datum.tensor()));
    }
    call("run", {arguments.begin(), arguments.end()});
  }

  // One at a time, since all layers together can be large.
  Datum result(size_t position) { return read_npy(call("result", {std::to_string(position)}).at(0)); }

  std::shared_ptr<PythonChild> child_;
  std::string name_;
  Checkpoint checkpoint_;
  std::optional<mxnet::CheckpointFiles> files_;
  std::vector<mxnet::Origin> origins_;  // of the outputs; empty until MXNet has the checkpoint
};

}  // namespace

RealMxnet::RealMxnet(const std::string& python)
    : child_(start_mxnet(python)),
      name_("MXNet " + printable(child_->call("version", {}, kTimeLimit).at(0).view)) {}

bool RealMxnet::has_ended() const { return child_->has_ended(); }

ExternalReference RealMxnet::reference(const Checkpoint& checkpoint) {
  const auto session = std::make_shared<MxnetSession>(child_, name_, checkpoint);
  const auto locate = [=](const Feeds& inputs) -> std::optional<Problem> {
    try {
      return session->first_difference(inputs);
    } catch (const Error&) {
      return std::nullopt;  // the difference in the outputs is then reported without a layer
    }
  };
  return {name_, [=](const Feeds& inputs) { return session->outputs(inputs); }, locate};
}

}  // namespace nnferry
