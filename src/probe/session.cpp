#include "probe/session.h"

#include <algorithm>
#include <tuple>

#include "analysis/declarations.h"
#include "analysis/inference.h"
#include "base/progress.h"
#include "interp/interpreter.h"
#include "ir/clone.h"
#include "rewrite/dead_code.h"

namespace nnferry::probe {
namespace {

constexpr int kPreferredOpset = 20;  // what PyTorch exports, and so what runtimes are tested with
constexpr int kFirstIrVersionWithoutWeightInputs = 4;
constexpr size_t kLargestGroup = 32;
constexpr double kHalfPrecisionTolerance = 3e-2;

bool needs_conversion(const std::optional<target::DTypes>& accepted, DType dtype) {
  return accepted && dtype != DType::kFloat && dtype != DType::kString &&
         std::ranges::count(*accepted, dtype) == 0;
}

Node& append_node(Graph& graph, const std::string& op_type, const Values& inputs) {
  Node& node = graph.add_node(op_type);
  node.set_inputs(inputs);
  node.add_output(graph.fresh_name("converted"));
  return node;
}

Value* append_cast(Graph& graph, Value* value, DType to) {
  Node& cast = append_node(graph, "Cast", {value});
  cast.add_attribute({"to", static_cast<int64_t>(to)});
  return cast.output();
}

// More runtimes have comparisons than a Cast to bool.
Value* append_from_float(Graph& graph, Value* value, DType to) {
  if (to != DType::kBool) return append_cast(graph, value, to);
  Value* half = graph.add_value(graph.fresh_name("half"));
  graph.set_initializer(half, StoredTensor{.tensor = Tensor::scalar(0.5F)});
  return append_node(graph, "Greater", {value, half}).output();
}

Value* append_identity_convolution(Graph& graph, Value* volume, int64_t channels) {
  Value* ones = graph.add_value(graph.fresh_name("ones"));
  graph.set_initializer(
      ones, StoredTensor{.tensor = Tensor::of({channels, 1, 1, 1, 1}, std::vector<float>(channels, 1))});
  Node& convolution = append_node(graph, "Conv", {volume, ones});
  convolution.add_attribute({"group", channels});
  convolution.add_attribute({"kernel_shape", Ints{1, 1, 1}});
  return convolution.output();
}

void append_trial(const Trial& trial, const target::Profile& profile, const Feeding& feeding,
                  FedModel& into) {
  Graph& graph = *into.model.graph;
  Cloner cloner;
  cloner.rename_with(fmt::format("p{}_", graph.outputs().size()));
  for (const Port& port : trial.model.graph->inputs()) {
    const Tensor& values = find_named(trial.feeds, port.value->name())->tensor();
    const bool is_converted = needs_conversion(profile.input_types, values.dtype());
    const bool is_squeezed = values.rank() == 0 && feeding.scalars_as_vectors;
    Tensor fed = is_converted ? values.cast(DType::kFloat) : values;
    if (is_squeezed) fed = fed.reshaped({1});
    Value* input = graph.add_value(fmt::format("input{}", graph.inputs().size()));
    graph.add_input(input, {.type = Fact::of(fed).type()});
    into.feeds.push_back({input->name(), fed});
    if (is_squeezed) input = append_node(graph, "Squeeze", {input}).output();
    if (feeding.volumes_through_convolution && varies_rank(trial.row) && values.rank() == 5 &&
        fed.dtype() == DType::kFloat)
      input = append_identity_convolution(graph, input, values.dim(1));
    cloner.map(port.value, is_converted ? append_from_float(graph, input, values.dtype()) : input);
  }
  cloner.copy_contents(*trial.model.graph, graph);
  for (const Port& port : trial.model.graph->outputs()) {
    Value* output = cloner.copy_of(port.value);
    const Fact& fact = port.value->fact;
    Type type = fact.type();
    if (fact.kind == Kind::kTensor && needs_conversion(profile.output_types, fact.dtype)) {
      output = append_cast(graph, output, DType::kFloat);
      type.dtype = DType::kFloat;
    }
    graph.add_output(output, {.type = type});
  }
}

std::vector<std::pair<std::string, int64_t>> imports_of(const Trial* trial) {
  std::vector<std::pair<std::string, int64_t>> imports;
  for (const OpsetImport& import : trial->model.opsets) imports.emplace_back(import.domain, import.version);
  return imports;
}

// Trials of one variation tend to fail together, and groups that pass whole are what saves runs.
auto order_of(const Trial* trial) {
  const Variation& variation = trial->variation;
  return std::tuple(imports_of(trial), variation.placeholders.rank, variation.fed_input.has_value(),
                    variation.stated_default.empty());
}

Failure failure_of(const RuntimeRun& run) {
  if (run.ending == RuntimeRun::Ending::kRefused) return {"it is refused", run.message};
  if (run.ending == RuntimeRun::Ending::kCrashed) return {"it crashes", run.message, /*is_crash=*/true};
  return {"it hangs", run.message};
}

std::optional<Failure> wrong_result(std::span<const Datum> expected, std::span<const Tensor> actual,
                                    double tolerance) {
  for (size_t position = 0; position < expected.size(); ++position) {
    const bool is_half = expected[position].dtype() == DType::kFloat16;
    const std::string mismatch = runtime_mismatch(expected[position], actual[position],
                                                  std::max(tolerance, is_half ? kHalfPrecisionTolerance : 0));
    if (!mismatch.empty()) return Failure{"the result is wrong", mismatch};
  }
  return std::nullopt;
}

}  // namespace

bool Session::is_slow() const { return runtime_.name() == "ncnn" || runtime_.name() == "rknn"; }

std::chrono::seconds Session::time_limit() const { return std::chrono::seconds(is_slow() ? 90 : 15); }

int Session::usual_opset() const {
  const target::Interval opsets = profile_.opsets.at("");
  return std::clamp(kPreferredOpset, opsets.first, opsets.last);
}

FedModel Session::merged(std::span<Trial* const> trials) const {
  FedModel all;
  Model& model = all.model;
  model.graph->name = "probe";
  model.opsets = trials.front()->model.opsets;
  const int needed =
      std::max(ir_version_for(*imported_opset(model.opsets)), kFirstIrVersionWithoutWeightInputs);
  model.ir_version = std::min(needed, profile_.ir_version.value_or(needed));
  for (const Trial* trial : trials) append_trial(*trial, profile_, feeding, all);
  resolve_operators(model);
  erase_dead_code(*model.graph);
  update_facts(model);
  declare_facts(model);
  return all;
}

bool Session::computes(const Model& model, std::span<const Feeds> samples) {
  const RuntimeRun run = runtime_.run(model, samples, time_limit());
  if (!run.ran()) return false;
  const Interpreter reference(model);
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    if (wrong_result(reference.run(samples[sample]), run.outputs[sample], runtime_.tolerance())) return false;
  }
  return true;
}

// Returns how many of the trials stop a model from running.
int Session::run_together(std::span<Trial* const> trials) {
  const FedModel all = merged(trials);
  const RuntimeRun run = runtime_.run(all.model, {&all.feeds, 1}, time_limit());
  if (!run.ran() && trials.size() > 1) return run_halves(trials);
  size_t first_output = 0;
  for (Trial* trial : trials) {
    trial->has_run = true;
    trial->failure = run.ran()
                         ? wrong_result(trial->expected, std::span(run.outputs.front()).subspan(first_output),
                                        runtime_.tolerance())
                         : failure_of(run);
    first_output += trial->expected.size();
    if (trial->failure && trials.size() > 1) run_together({&trial, 1});
  }
  return run.ran() ? 0 : 1;
}

// For trials that do not run together. If the first half does, the second cannot, and is halved at once.
int Session::run_halves(std::span<Trial* const> trials) {
  const size_t half = trials.size() / 2;
  const int failed = run_together(trials.first(half));
  const std::span<Trial* const> rest = trials.subspan(half);
  return failed + (failed == 0 && rest.size() > 1 ? run_halves(rest) : run_together(rest));
}

void Session::run(std::string_view task, std::vector<Trial*> trials) {
  std::erase_if(trials, [](const Trial* trial) { return trial->has_run; });
  std::ranges::stable_sort(trials, {}, order_of);
  Progress progress(task, std::ssize(trials));
  // Splitting a group costs more than it saved, so groups shrink while trials fail.
  size_t group_size = 4;
  for (std::span<Trial* const> rest = trials; !rest.empty();) {
    size_t count = 1;
    while (count < std::min(group_size, rest.size()) && imports_of(rest[count]) == imports_of(rest[0]))
      ++count;
    const int failed = run_together(rest.first(count));
    group_size = failed == 0 ? group_size + (group_size + 1) / 2 : group_size / (2 * failed);
    group_size = std::clamp<size_t>(group_size, 1, kLargestGroup);
    progress.advance(static_cast<int64_t>(count));
    rest = rest.subspan(count);
  }
}

}  // namespace nnferry::probe
