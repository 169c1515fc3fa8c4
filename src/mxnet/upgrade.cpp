#include "mxnet/upgrade.h"

#include <algorithm>
#include <set>
#include <utility>

#include "mxnet/aliases.h"
#include "mxnet/attributes.h"
#include "mxnet/partial_shapes.h"

namespace nnferry::mxnet {
namespace {

constexpr std::string_view kTrainingHints[] = {"ctx_group", "force_mirroring", "lr_mult", "mirror_stage",
                                               "wd_mult"};

void rename_attribute(SymbolNode& node, const std::string& from, const std::string& to) {
  auto entry = node.attributes.extract(from);
  if (entry) node.attributes.emplace(to, std::move(entry.mapped()));
}

// Renames training hints to `__hint__`. A hint may be prefixed with an input's name, as in "weight_lr_mult".
void annotate_training_hints(SymbolNode& node) {
  std::vector<std::string> hints;
  for (const auto& attribute : node.attributes) {
    const auto ends_key = [&](std::string_view hint) { return attribute.first.ends_with(hint); };
    if (std::ranges::any_of(kTrainingHints, ends_key)) hints.push_back(attribute.first);
  }
  for (const std::string& hint : hints) rename_attribute(node, hint, "__" + hint + "__");
}

void upgrade_node(SymbolNode& node, int64_t version) {
  node.op = standard_name(node.op);
  annotate_training_hints(node);

  if (node.op == "SoftmaxActivation") rename_attribute(node, "type", "mode");
  if (node.op == "Pooling" && node.has_param_block && !node.attributes.contains("global_pool")) {
    node.attributes.emplace("pooling_convention", kEarlyPooling);
    node.attributes.emplace(kOldMeaning, "True");
  }
  if ((node.op == "argmax" || node.op == "argmin") && version < 905) {
    // Before 0.9.5, axis -1 meant the flattened tensor, which is now written by omitting the axis.
    const auto axis = node.attributes.find("axis");
    if (axis != node.attributes.end() && axis->second == "-1") node.attributes.erase(axis);
  }
}

// Old MXNet ignored `fix_gamma` at inference. A `param` block lists every attribute that existed when it was
// saved, so a BatchNorm without `use_global_stats` is that old. Returns a note if the node was changed.
std::string_view keep_old_meaning(SymbolNode& node) {
  const bool is_spelled_out = node.has_param_block && node.attributes.contains("momentum");
  if (node.op != "BatchNorm" || !is_spelled_out || node.attributes.contains("use_global_stats")) return {};
  if (!AttributeReader(node).flag("fix_gamma", true)) return {};
  node.attributes["fix_gamma"] = "False";
  node.attributes.emplace(kOldMeaning, "True");
  return "BatchNorm is from before May 2016 and scales by the stored gamma, as its own MXNet did at "
         "inference; MXNet 1.9 would scale by 1";
}

// Before 0.9 the running statistics were not part of the graph.
void list_auxiliary_inputs(Symbol& symbol) {
  for (size_t index = 0; index < symbol.nodes.size(); ++index) {
    if (symbol.nodes[index].op != "BatchNorm" || symbol.nodes[index].inputs.size() != 3) continue;
    for (const char* suffix : {"_moving_mean", "_moving_var"}) {
      symbol.nodes[index].inputs.push_back({symbol.nodes.size()});
      symbol.nodes.push_back({.op = "null", .name = symbol.nodes[index].name + suffix});
    }
  }
}

void upgrade_graph(Symbol& symbol, std::set<std::string>& notes) {
  for (SymbolNode& node : symbol.nodes) {
    upgrade_node(node, symbol.version);
    if (const std::string_view note = keep_old_meaning(node); !note.empty()) notes.emplace(note);
    for (Symbol& subgraph : node.subgraphs) {
      subgraph.version = symbol.version;
      upgrade_graph(subgraph, notes);
    }
  }
  list_auxiliary_inputs(symbol);
  link_unknown_sizes(symbol);
}

}  // namespace

std::vector<std::string> upgrade(Symbol& symbol) {
  for (size_t position = 0; position < symbol.nodes.size(); ++position)
    symbol.nodes[position].attributes[kPositionInFile] = std::to_string(position);
  std::set<std::string> notes;
  upgrade_graph(symbol, notes);
  return {notes.begin(), notes.end()};
}

}  // namespace nnferry::mxnet
