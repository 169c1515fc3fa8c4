#include <algorithm>
#include <functional>
#include <unordered_set>

#include "analysis/inference.h"
#include "api/io/choose_outputs.h"
#include "api/transforms/transforms.h"
#include "base/text.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "rewrite/cut.h"

namespace nnferry {
namespace {

using Notes = std::vector<std::string>;

std::string listed(const Values& values) {
  std::vector<std::string> names;
  for (const Value* value : values) names.push_back(value->name());
  return quoted_list(names);
}

Values outputs_reached(const Graph& graph, const Origins& origins, Notes& notes) {
  Values reached;
  Values others;
  for (const Port& port : graph.outputs())
    (origins.lies_outside(port.value) ? others : reached).push_back(port.value);
  require(!reached.empty(), "no output of the model follows from the values of {}; name an end with {}",
          Option::kFrom, Option::kTo);
  if (!others.empty())
    notes.push_back(
        fmt::format("left out the outputs that do not follow from {}: {}", Option::kFrom, listed(others)));
  return reached;
}

[[noreturn]] void fail_incomplete(const Values& missing) {
  const bool are_inputs = std::ranges::all_of(missing, &Value::is_input);
  std::vector<Setting> starts;
  for (const Value* value : missing) starts.push_back({Option::kFrom, value->name()});
  throw Error(ErrorKind::kBadInput, "the piece also needs " + listed(missing),
              advise(are_inputs ? "add {}" : "add {}, or earlier values from which that is computed", starts),
              Code::kIncompleteCut);
}

// The ends of the piece. Fails unless the starts suffice for them.
Values choose_ends(const Graph& graph, const Values& starts, const RewriteOptions& options, Notes& notes) {
  const Origins origins(graph, starts.empty() ? graph.required_inputs() : starts);
  const Values ends = options.to.empty() ? outputs_reached(graph, origins, notes)
                                         : find_values(graph, options.to, Option::kTo);
  for (const Value* end : ends)
    require(end->is_defined(), "nothing defines the output {}; name the ends with {}", quote(end->name()),
            Option::kTo);
  if (const Values missing = origins.missing_for(ends); !missing.empty()) fail_incomplete(missing);
  return ends;
}

// Declares the new outputs' shapes from the piece alone. Those inferred in the whole model may not hold for
// all inputs that the piece accepts.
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

// Trims the whole model to the nodes that compute the piece's inputs and outputs, and gives it the piece's
// outputs.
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

Model cut_out(const Model& whole, const RewriteOptions& options, Notes& notes) {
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

class Cut final : public Transform {
 public:
  void apply(Job& job) override {
    Notes notes;
    Model piece = cut_out(job.model(), job.options, notes);
    end_like(job.model(), *piece.graph);
    job.replace_model(std::move(piece));
    job.checking.relation = Relation::kPiece;
    job.report.notes.add_notes(notes);
  }

  void describe(Job& job, RewriteReport& report) override {
    report.piece = {summarize_inputs(*job.model().graph), summarize_outputs(*job.model().graph)};
  }
};

}  // namespace

std::unique_ptr<Transform> cutting() { return std::make_unique<Cut>(); }

LoadedModel with_layers(LoadedModel plain, Source& source, RewriteOptions& options) {
  if (plain.format != Format::kMxnet) return plain;
  const auto values = values_by_name(*plain.model.graph);
  const auto is_value = [&](const std::string& name) { return values.contains(name); };
  if (std::ranges::all_of(options.from, is_value) && std::ranges::all_of(options.to, is_value)) return plain;

  std::vector<std::string> layers = options.from;
  std::erase_if(layers, is_value);
  std::erase_if(options.from, std::not_fn(is_value));
  const size_t start_count = values_of_layers(source, layers, Option::kFrom).size();
  values_of_layers(source, options.to, Option::kTo);
  append(layers, options.to.empty() ? output_names(*plain.model.graph) : options.to);

  source.outputs = layers;
  LoadedModel layered = load_model(source);
  Graph& graph = *layered.model.graph;
  for (size_t count = 0; count < start_count; ++count) {
    options.from.push_back(graph.output(0)->name());
    graph.remove_output(0);
  }
  if (!options.to.empty()) options.to = output_names(graph);
  return layered;
}

}  // namespace nnferry
