#include "api/extract.h"

#include <algorithm>
#include <functional>
#include <unordered_set>

#include "analysis/inference.h"
#include "api/choose_outputs.h"
#include "api/model_with_inputs.h"
#include "api/save_model.h"
#include "api/verified.h"
#include "base/pipes.h"
#include "base/text.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "rewrite/cut.h"

namespace nnferry {
namespace {

using Notes = std::vector<std::string>;

std::string listed(const Values& values, const std::string& prefix, std::string_view separator) {
  std::vector<std::string> names;
  for (const Value* value : values) names.push_back(prefix + quote(value->name()));
  return join(names, separator);
}

Values outputs_reached(const Graph& graph, const Origins& origins, Notes& notes) {
  Values reached;
  Values others;
  for (const Port& port : graph.outputs())
    (origins.lies_outside(port.value) ? others : reached).push_back(port.value);
  require(!reached.empty(),
          "no output of the model follows from the values of --from; name an end with --to");
  if (!others.empty())
    notes.push_back("left out the outputs that do not follow from --from: " + listed(others, "", ", "));
  return reached;
}

[[noreturn]] void fail_incomplete(const Values& missing) {
  const bool are_inputs = std::ranges::all_of(missing, &Value::is_input);
  throw Error(ErrorKind::kBadInput, "the piece also needs " + listed(missing, "", ", "),
              fmt::format("add {}{}", listed(missing, "--from ", " "),
                          are_inputs ? "" : ", or earlier values from which that is computed"));
}

// The ends of the piece. Fails unless the starts suffice for them.
Values choose_ends(const Graph& graph, const Values& starts, const ExtractOptions& options, Notes& notes) {
  const Origins origins(graph, starts.empty() ? graph.required_inputs() : starts);
  const Values ends = options.to.empty() ? outputs_reached(graph, origins, notes)
                                         : find_values(graph, options.to, Option::kTo);
  for (const Value* end : ends)
    require(end->is_defined(), "nothing defines the output {}; name the ends with --to", quote(end->name()));
  if (const Values missing = origins.missing_for(ends); !missing.empty()) fail_incomplete(missing);
  return ends;
}

// What the whole model showed of a new output's sizes may not hold for all that the piece accepts.
void declare_from_piece(Model& piece, const Graph& whole) {
  infer_facts(piece);
  std::unordered_set<std::string> old_outputs;
  for (const Port& port : whole.outputs()) old_outputs.insert(port.value->name());
  for (size_t position = 0; position < piece.graph->outputs().size(); ++position) {
    const Value& output = *piece.graph->output(position);
    Type& type = piece.graph->output_declaration(position).type;
    if (!type.shape || old_outputs.contains(output.name())) continue;
    type.shape = output.fact.type().shape.value_or(std::vector<DeclaredDim>(type.shape->size()));
  }
}

// Leaves the nodes that compute the piece's inputs and outputs, and makes the latter the outputs.
void end_like(Model& whole, const Graph& piece) {
  Graph& graph = *whole.graph;
  const auto values = values_by_name(graph);
  std::vector<Port> ends;
  for (const Port& port : piece.outputs()) ends.push_back({values.at(port.value->name()), port.declared});
  set_outputs(graph, ends);
  for (const Value* input : piece.required_inputs()) graph.add_output(values.at(input->name()));
  erase_unneeded(whole);
  set_outputs(graph, ends);
}

Model cut_out(const Model& whole, const ExtractOptions& options, Notes& notes) {
  Model piece = clone(whole);
  Graph& graph = *piece.graph;
  sort_nodes(graph);
  infer_facts(piece);
  const Values starts = find_values(graph, options.from, Option::kFrom);
  const std::vector<Port> outputs = ports_for(choose_ends(graph, starts, options, notes));
  const std::vector<Port> inputs = ports_for(starts);
  set_outputs(graph, outputs);
  const Values new_inputs = start_at(graph, inputs);
  erase_unneeded(piece, new_inputs);
  graph.stray_declarations.clear();
  for (const Value* input : new_inputs) {
    if (!input->is_used()) notes.push_back(fmt::format("no output needs the input {}", quote(input->name())));
  }
  if (!starts.empty()) declare_from_piece(piece, *whole.graph);
  return piece;
}

// The outputs of a checkpoint's translation that ends at these layers.
std::vector<std::string> values_of_layers(Source source, const std::vector<std::string>& layers,
                                          Option option) {
  source.outputs = layers;
  source.outputs_option = option;
  return layers.empty() ? layers : output_names(*load_model(source).model.graph);
}

// MXNet's layers have values of their own only where a translation ends. So where `cut` names layers, this
// translates again with those as outputs, and puts their values into `cut`.
ModelWithInputs load_with_layers(Source source, ExtractOptions& cut) {
  ModelWithInputs plain = load_with_inputs(source, cut.samples, ShapesFromInputs::kNo);
  const auto values = values_by_name(*plain.loaded.model.graph);
  const auto is_value = [&](const std::string& name) { return values.contains(name); };
  if (plain.loaded.format != Format::kMxnet ||
      (std::ranges::all_of(cut.from, is_value) && std::ranges::all_of(cut.to, is_value))) {
    return plain;
  }
  std::vector<std::string> layers = cut.from;
  std::erase_if(layers, is_value);
  std::erase_if(cut.from, std::not_fn(is_value));
  const size_t start_count = values_of_layers(source, layers, Option::kFrom).size();
  values_of_layers(source, cut.to, Option::kTo);
  for (const std::string& end : cut.to.empty() ? output_names(*plain.loaded.model.graph) : cut.to)
    layers.push_back(end);

  source.outputs = layers;
  ModelWithInputs layered = load_with_inputs(source, cut.samples, ShapesFromInputs::kNo);
  Graph& graph = *layered.loaded.model.graph;
  for (size_t count = 0; count < start_count; ++count) {
    cut.from.push_back(graph.output(0)->name());
    graph.remove_output(0);
  }
  if (!cut.to.empty()) cut.to = output_names(graph);
  return layered;
}

}  // namespace

ExtractReport extract(const Source& source, const ExtractOptions& options) {
  const RememberingPipes pipes;
  check_model_output(options.output_path, source, options.samples.path);
  require(!options.from.empty() || !options.to.empty(),
          "nothing to cut at; name a value with --from or --to");
  ExtractOptions cut = options;
  auto [loaded, samples] = load_with_layers(source, cut);
  Model& whole = loaded.model;
  Model piece = cut_out(whole, cut, loaded.notes);
  end_like(whole, *piece.graph);

  ExtractReport report = {{options.output_path, imported_opset(piece.opsets).value_or(0),
                           piece.graph->node_count(), std::move(loaded.notes)}};
  Verification& verification = report.verification;
  verification = verify_rewrite(whole, piece, samples, running_if(options.verify), Kinship::kPiece);
  report.is_translation = loaded.is_translation;
  if (loaded.is_translation) verification.not_checked.emplace_back(kTranslationNotVerified);
  report.inputs = summarize_inputs(*piece.graph);
  report.outputs = summarize_outputs(*piece.graph);
  append(report.notes, verification.notes);
  report.model = deliver(std::move(piece), options.output_path, report.notes);
  return report;
}

}  // namespace nnferry
