#include "edits/port_names.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/near_names.h"
#include "base/text.h"
#include "ir/traversal.h"

namespace nnferry::edits {
namespace {

std::string list_of_ports(std::string_view noun, const std::vector<std::string>& names) {
  std::vector<std::string> quoted;
  for (const std::string& name : names) quoted.push_back(quote(name));
  return names.empty() ? fmt::format("there are no {}", noun)
                       : fmt::format("the {} are {}", noun, join(quoted));
}

Values all_values(const Graph& root) {
  Values values;
  const auto add_sources = [&](const Graph& graph) {
    for (const Port& port : graph.inputs()) values.push_back(port.value);
    for (Value* weight : graph.initializers()) values.push_back(weight);
  };
  add_sources(root);
  for_each_node(root, [&](const Node& node) {
    values.insert(values.end(), node.outputs().begin(), node.outputs().end());
    for (const Graph* body : node.subgraphs()) add_sources(*body);
  });
  std::erase(values, nullptr);
  return values;
}

}  // namespace

const Port* port_named(const std::vector<Port>& ports, const std::string& name) {
  const auto port = std::ranges::find_if(ports, [&](const Port& each) { return each.value->name() == name; });
  return port != ports.end() ? &*port : nullptr;
}

Value* find_port(const Graph& graph, const std::string& name, Ports among, Option option) {
  const Values required = graph.required_inputs();
  if (name.empty() && required.size() == 1) return required.front();
  const bool takes_outputs = among == Ports::kInputsAndOutputs;
  if (const Port* input = port_named(graph.inputs(), name)) return input->value;
  if (const Port* output = port_named(graph.outputs(), name); output && takes_outputs) return output->value;

  std::vector<std::string> names;
  for (const Value* input : required) names.push_back(input->name());
  std::string listing = list_of_ports("inputs", names);
  if (takes_outputs) {
    std::vector<std::string> outputs;
    for (const Port& port : graph.outputs()) outputs.push_back(port.value->name());
    listing += ", and " + list_of_ports("outputs", outputs);
    names.insert(names.end(), outputs.begin(), outputs.end());
  }
  require(!name.empty(), "{} needs a name here; {}", option, listing);
  const std::string suggestion = suggest_names(name, names);
  fail("{} names {}, which is not an input{}; {}{}", option, quote(name),
       takes_outputs ? " or an output" : "", listing, suggestion.empty() ? "" : "; " + suggestion);
}

void rename_ports(Graph& graph, std::span<const Renaming> renamings) {
  if (renamings.empty()) return;
  std::map<Value*, std::string> new_names;
  for (const auto& [before, after] : renamings) {
    require(!before.empty() && !after.empty(), "{} has an empty name; give both names", Option::kRename);
    Value* port = find_port(graph, before, Ports::kInputsAndOutputs, Option::kRename);
    require(new_names.emplace(port, after).second, "{} is given twice for {}", Option::kRename,
            quote(before));
  }
  std::set<std::string> taken;
  for (const std::vector<Port>* ports : {&graph.inputs(), &graph.outputs()}) {
    for (const Port& port : *ports) {
      if (!new_names.contains(port.value)) taken.insert(port.value->name());
    }
  }
  for (const auto& [before, after] : renamings) {
    require(taken.insert(after).second,
            "{} would give {} the name {}, which another input or output has; choose another, such as {}",
            Option::kRename, quote(before), quote(after), quote(graph.fresh_name(after)));
  }
  const auto is_new_name = [&](const std::string& name) {
    return std::ranges::count(renamings, name, &Renaming::after) > 0;
  };
  for (Value* value : all_values(graph)) {
    if (!new_names.contains(value) && is_new_name(value->name()))
      value->rename(graph.fresh_name(value->name() + "/inner"));
  }
  std::erase_if(graph.stray_declarations,
                [&](const StrayDeclaration& stray) { return is_new_name(stray.name); });
  for (const auto& [port, name] : new_names) port->rename(name);
}

}  // namespace nnferry::edits
