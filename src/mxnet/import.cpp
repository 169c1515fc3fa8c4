#include "mxnet/import.h"

#include <algorithm>

#include "base/text.h"
#include "base/version.h"
#include "mxnet/files/signature.h"
#include "mxnet/layer_names.h"
#include "mxnet/provenance.h"
#include "mxnet/to_onnx/input_facts.h"
#include "mxnet/to_onnx/translate_graph.h"
#include "mxnet/to_onnx/variables.h"
#include "mxnet/upgrade.h"
#include "rewrite/dead_code.h"

namespace nnferry::mxnet {
namespace {

Symbol load_symbol(const CheckpointFiles& files, std::vector<std::string>& notes) {
  try {
    Symbol symbol = parse_symbol(files.symbol().view);
    notes = upgrade(symbol);
    return symbol;
  } catch (const Error& error) {
    throw error.at(printable(files.symbol_path()));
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

// Tells the user which variables were removed. Unused weights are not worth mentioning.
void note_removed(const std::vector<std::string>& names, const Weights& weights, bool is_cut,
                  std::vector<std::string>& notes) {
  std::vector<std::string> quoted;
  for (const std::string& name : names) {
    if (weights.find(name) == nullptr && !is_named_like_weight(name)) quoted.push_back(quote(name));
  }
  if (quoted.empty()) return;
  notes.push_back(fmt::format("removed {}, which {}", join(quoted),
                              is_cut ? "these outputs do not need" : "only training needs"));
}

void take_shapes_at_hand(std::vector<InputChoice>& inputs, std::span<const InputChoice> at_hand) {
  for (size_t position = 0; position < at_hand.size(); ++position) {
    const InputChoice& offer = at_hand[position];
    const bool is_positional = offer.name.empty() && position < inputs.size();
    const auto input =
        is_positional ? inputs.begin() + position : std::ranges::find(inputs, offer.name, &InputChoice::name);
    if (input != inputs.end() && !input->shape) input->shape = offer.shape;
  }
}

// If an input has no shape although arrays were given under names that the graph lacks, the names are the
// likelier mistake, so the error says that.
Error with_unknown_names_reported(const Error& error, std::span<const InputChoice> at_hand,
                                  const Symbol& symbol) {
  std::vector<std::string> unknown_names;
  for (const InputChoice& offer : at_hand) {
    if (!offer.name.empty() && std::ranges::count(symbol.nodes, offer.name, &SymbolNode::name) == 0)
      unknown_names.push_back(quote(offer.name));
  }
  if (unknown_names.empty()) return error;
  std::vector<Problem> problems = error.problems();
  for (Problem& problem : problems) {
    if (!problem.where.text.starts_with("input ")) continue;
    problem.what =
        "nothing of that name is given, only " + join(unknown_names) + ", which the graph does not have";
    problem.remedy = "use the graph's names";
  }
  return {error.kind(), std::move(problems)};
}

// Inputs are created first, so that nothing else takes their names.
Bindings bind_variables(Builder& b, const LiveGraph& live, const CheckpointFiles& files,
                        const Weights& weights, const ImportOptions& options, Imported& imported) {
  std::vector<std::string>& notes = imported.notes;
  const Signature signature = load_signature(files, notes);
  std::vector<InputChoice> named = options.inputs;
  named.insert(named.end(), options.shapes_at_hand.begin(), options.shapes_at_hand.end());
  named.insert(named.end(), signature.inputs.begin(), signature.inputs.end());
  const Variables variables = classify_variables(live, weights, named);
  imported.labels = variables.labels;
  note_removed(variables.labels, weights, !options.outputs.empty(), notes);

  std::vector<InputChoice> inputs = match_choices(options.inputs, variables.inputs, variables.labels);
  take_shapes_at_hand(inputs, options.shapes_at_hand);
  std::vector<Fact> facts;
  try {
    facts = input_facts(live, weights, inputs, signature);
  } catch (const Error& error) {
    throw with_unknown_names_reported(error, options.shapes_at_hand, live.symbol);
  }

  Bindings bindings;
  for (size_t position = 0; position < inputs.size(); ++position) {
    const InputChoice& input = inputs[position];
    bindings[input.name] = b.input(input.name, facts[position]);
    if (input.shape) continue;
    const bool is_saved = std::ranges::count(signature.inputs, input.name, &InputChoice::name) > 0;
    notes.push_back(fmt::format("input {} is taken to be {}{}; choose another shape with {}",
                                quote(input.name), facts[position].text(),
                                is_saved ? ", after " + printable(signature.path) : "", Option::kShape));
  }
  for (const std::string& name : variables.weights) bindings[name] = b.constant(*weights.find(name), name);
  return bindings;
}

// `candidates` has all the outputs of each layer's node.
std::vector<Head> chosen_heads(const Symbol& symbol, const std::vector<Layer>& layers,
                               const std::vector<std::vector<Head>>& candidates) {
  std::vector<Head> heads;
  for (size_t position = 0; position < layers.size(); ++position) {
    const std::string& wanted = layers[position].output;
    const std::vector<Head>& all = candidates[position];
    if (wanted.empty()) {
      heads.insert(heads.end(), all.begin(), all.end());
    } else if (const auto head = std::ranges::find(all, wanted, &Head::name); head != all.end()) {
      heads.push_back(*head);
    } else {
      std::vector<std::string> names;
      for (const Head& other : all) names.push_back(other.name);
      fail_no_layer(symbol, wanted, layers[position].option, names);
    }
  }
  return heads;
}

void add_outputs(Builder& b, const std::vector<Head>& heads) {
  Graph& graph = b.graph();
  for (const Head& head : heads) {
    b.set_scope(head.name);
    b.output(head.value);
    graph.outputs().back().value->rename(graph.fresh_name(head.name));
  }
}

// Nullopt for a variable that `upgrade` added because an old file only implies it.
std::optional<size_t> position_in_file(const SymbolNode& node) {
  const auto position = node.attributes.find(kPositionInFile);
  if (position == node.attributes.end()) return std::nullopt;
  return parse_integer(position->second);
}

Provenance provenance_of(const LiveGraph& live, const std::vector<Head>& heads, const Weights& weights) {
  Provenance provenance = {.weights_file = weights.file};
  std::vector<size_t> indices = live.variables;
  for (const LiveNode& entry : live.operators) indices.push_back(entry.index);
  for (const size_t index : indices) {
    const SymbolNode& node = live.symbol.nodes[index];
    if (const std::optional<size_t> position = position_in_file(node))
      provenance.live_nodes[*position] = node.op;
  }
  for (const Head& head : heads) {
    const SymbolNode& node = live.symbol.nodes[head.edge.node];
    const Edge edge = {position_in_file(node).value_or(live.symbol.nodes.size()), head.edge.output};
    provenance.outputs.push_back({edge, node.place(), node.attributes.contains(kOldMeaning)});
  }
  return provenance;
}

void end_at(const std::vector<Layer>& layers, Symbol& symbol) {
  if (!layers.empty()) symbol.heads.clear();
  for (const Layer& layer : layers) symbol.heads.push_back({layer.node});
}

std::pair<Imported, Provenance> translate_checkpoint(const CheckpointFiles& files,
                                                     const ImportOptions& options, Ends ends) {
  Imported imported = {empty_model()};
  Symbol symbol = load_symbol(files, imported.notes);
  std::vector<Layer> layers;
  for (const std::string& name : options.outputs)
    layers.push_back(find_layer(symbol, name, options.outputs_option));
  end_at(layers, symbol);
  const LiveGraph live(symbol);
  if (ends == Ends::kAtEveryLayer) {
    layers.clear();
    for (const LiveNode& entry : live.operators) layers.push_back({entry.index});
    end_at(layers, symbol);
  }

  Builder b(imported.model, *imported.model.graph, kOpset);
  const Weights weights = load_weights(files, options.params_path, imported.notes);
  const Bindings bindings = bind_variables(b, live, files, weights, options, imported);
  const std::vector<Head> heads =
      layers.empty() ? translate_graph(b, live, bindings, imported.notes)
                     : chosen_heads(symbol, layers, translate_layers(b, live, bindings, imported.notes));
  add_outputs(b, heads);
  erase_dead_code(*imported.model.graph);
  return {std::move(imported), provenance_of(live, heads, weights)};
}

}  // namespace

Imported import_checkpoint(const CheckpointFiles& files, const ImportOptions& options) {
  return translate_checkpoint(files, options, Ends::kAsChosen).first;
}

Traced import_traced(const CheckpointFiles& files, const ImportOptions& options, Ends ends) {
  auto [imported, provenance] = translate_checkpoint(files, options, ends);
  return {std::move(imported.model), std::move(provenance)};
}

std::vector<std::string> supported_operators() {
  std::vector<std::string> names;
  for (const Translation& translation : all_translations()) names.emplace_back(translation.op);
  return names;
}

}  // namespace nnferry::mxnet
