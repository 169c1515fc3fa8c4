#include "mxnet/to_onnx/variables.h"

#include <algorithm>
#include <set>

#include "base/options.h"
#include "base/text.h"

namespace nnferry::mxnet {
namespace {

constexpr std::string_view kWeightSuffixes[] = {
    "weight", "bias", "_gamma", "_beta", "_moving_mean", "_moving_var", "_running_mean", "_running_var"};

// Whether a variable looks like a weight, by MXNet's naming conventions or by having an initializer. A
// declared shape is a hint too, because a parameter outside a layer needs one, but a data input may also have
// one.
bool is_marked_as_weight(const SymbolNode& variable, bool is_first) {
  const auto has = [&](std::string_view key) { return variable.attributes.contains(key); };
  if (is_named_like_weight(variable.name) || has("__init__")) return true;
  return has("__shape__") && !variable.name.starts_with("data") && (!is_first || has("__lr_mult__"));
}

struct Evidence {
  const SymbolNode* user;  // the first node that shows a variable to be a weight
  Role role;               // in which that node takes it
};

std::map<std::string, Evidence> evident_weights(const LiveGraph& live) {
  std::map<std::string, Evidence> weights;
  for (const LiveNode& entry : live.operators) {
    const SymbolNode& node = live.symbol.nodes[entry.index];
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      const size_t index = node.inputs[position].node;
      const SymbolNode& source = live.symbol.nodes[index];
      const Role role = entry.roles[position];
      if (!source.is_variable() || role == Role::kLabel) continue;
      if (role == Role::kWeight || is_marked_as_weight(source, index == live.variables.front())) {
        weights.emplace(source.name, Evidence{&node, role});
      }
    }
  }
  return weights;
}

[[noreturn]] void fail_missing(const std::vector<std::string>& missing, const Evidence& first,
                               const Weights& weights) {
  std::string what = "weight " + quote(missing.front());
  what += missing.size() > 1 ? fmt::format(" and {} more are", missing.size() - 1) : " is";
  what +=
      weights.path.empty() ? " needed, but no weights file was found" : " not in " + printable(weights.path);
  std::string remedy = weights.remedy;
  if (first.role == Role::kData) {
    remedy += fmt::format("; if it is an input, say so with {}",
                          spell({Option::kShape, missing.front() + "=DIMS"}));
  }
  throw Error(ErrorKind::kBadInput, {{first.user->place(), what, remedy}});
}

}  // namespace

bool is_named_like_weight(std::string_view name) {
  return std::ranges::any_of(kWeightSuffixes,
                             [&](std::string_view suffix) { return name.ends_with(suffix); });
}

Variables classify_variables(const LiveGraph& live, const Weights& weights,
                             std::span<const InputChoice> choices) {
  const std::map<std::string, Evidence> evident = evident_weights(live);
  Variables variables;
  std::vector<std::string> missing;
  std::set<std::string> seen;
  for (const size_t index : live.variables) {
    const std::string& name = live.symbol.nodes[index].name;
    if (!seen.insert(name).second) continue;
    // Some programs save their last input batch along with the weights, so being in the weights file is not
    // proof.
    const bool named_as_input = name == "data" || std::ranges::count(choices, name, &InputChoice::name) > 0;
    if (weights.find(name) != nullptr && (evident.contains(name) || !named_as_input)) {
      variables.weights.push_back(name);
    } else {
      (evident.contains(name) && !named_as_input ? missing : variables.inputs).push_back(name);
    }
  }
  if (!missing.empty()) fail_missing(missing, evident.at(missing.front()), weights);
  require(!variables.inputs.empty() || variables.weights.empty() || live.operators.empty(),
          "{} holds every variable of the graph, so none is left as an input; name the inputs with {}",
          printable(weights.path), spell({Option::kShape, "NAME=DIMS"}));

  for (const SymbolNode& node : live.symbol.nodes) {
    if (node.is_variable() && seen.insert(node.name).second) variables.labels.push_back(node.name);
  }
  return variables;
}

std::vector<size_t> likely_inputs(const LiveGraph& live) {
  const std::map<std::string, Evidence> evident = evident_weights(live);
  std::vector<size_t> inputs = live.variables;
  std::erase_if(inputs, [&](size_t index) { return evident.contains(live.symbol.nodes[index].name); });
  return inputs;
}

}  // namespace nnferry::mxnet
