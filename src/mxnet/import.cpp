#include "mxnet/import.h"

#include "base/text.h"
#include "base/version.h"
#include "mxnet/to_onnx/input_facts.h"
#include "mxnet/to_onnx/translate_graph.h"
#include "mxnet/to_onnx/variables.h"
#include "mxnet/upgrade.h"
#include "rewrite/dead_code.h"

namespace nnferry::mxnet {
namespace {

Symbol load_symbol(const Bytes& json, const std::string& path) {
  try {
    Symbol symbol = parse_symbol(json.view);
    upgrade(symbol);
    return symbol;
  } catch (const Error& error) {
    throw error.at(printable(path));
  }
}

Model empty_model() {
  Model model = {.ir_version = ir_version_for(kOpset),
                 .producer_name = "nnferry",
                 .producer_version = std::string(program_version())};
  set_opset(model.opsets, "", kOpset);
  model.graph->name = "main";
  return model;
}

void note_labels(const std::vector<std::string>& labels, std::vector<std::string>& notes) {
  if (labels.empty()) return;
  std::vector<std::string> quoted;
  for (const std::string& label : labels) quoted.push_back(quote(label));
  notes.push_back(fmt::format("removed {}, which only training needs", join(quoted)));
}

// Inputs come first, so that nothing else takes their names.
Bindings bind_variables(Builder& b, const LiveGraph& live, const Weights& weights,
                        std::span<const InputChoice> choices, Imported& imported) {
  std::vector<std::string>& notes = imported.notes;
  const Variables variables = classify_variables(live, weights, choices);
  imported.labels = variables.labels;
  note_labels(variables.labels, notes);
  const std::vector<InputChoice> inputs = match_choices(choices, variables.inputs, variables.labels);
  const std::vector<Fact> facts = input_facts(live, weights, inputs);

  Bindings bindings;
  for (size_t position = 0; position < inputs.size(); ++position) {
    const InputChoice& input = inputs[position];
    bindings[input.name] = b.input(input.name, facts[position]);
    if (input.shape) continue;
    notes.push_back(fmt::format("input {} is taken to be {}; choose another shape with --shape",
                                quote(input.name), facts[position].text()));
  }
  for (const std::string& name : variables.weights) bindings[name] = b.constant(*weights.find(name), name);
  return bindings;
}

void add_outputs(Builder& b, const std::vector<Head>& heads) {
  Graph& graph = b.graph();
  for (const Head& head : heads) {
    b.set_scope(head.name);
    b.output(head.value);
    graph.outputs().back().value->rename(graph.fresh_name(head.name));
  }
}

}  // namespace

Imported import_checkpoint(const Bytes& symbol, const std::string& path, const ImportOptions& options) {
  const Symbol whole = load_symbol(symbol, path);
  const LiveGraph live(whole);

  Imported imported = {empty_model()};
  const Weights weights = load_weights(path, options.params_path, imported.notes);
  Builder b(imported.model, *imported.model.graph, kOpset);
  const Bindings bindings = bind_variables(b, live, weights, options.inputs, imported);
  add_outputs(b, translate_graph(b, live, bindings, imported.notes));
  erase_dead_code(*imported.model.graph);
  return imported;
}

std::vector<std::string> supported_operators() {
  std::vector<std::string> names;
  for (const Translation& translation : all_translations()) names.emplace_back(translation.op);
  return names;
}

}  // namespace nnferry::mxnet
