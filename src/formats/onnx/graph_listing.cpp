#include "formats/onnx/graph_listing.h"

#include <algorithm>

namespace nnferry {

std::string_view name_in_file(const Value* value) {
  return value != nullptr ? std::string_view(value->name()) : std::string_view();
}

std::vector<NamedDeclaration> value_infos_of(const Graph& graph) {
  std::vector<NamedDeclaration> infos;
  const auto add = [&](const Value* value) {
    if (value != nullptr && value->declared) infos.push_back({value->name(), value->declared.get(), value});
  };
  for (const Port& port : graph.inputs()) add(port.value);
  for (const Value* value : graph.initializers()) {
    if (!value->is_input()) add(value);
  }
  for (const Node& node : graph.nodes()) std::ranges::for_each(node.outputs(), add);
  for (const StrayDeclaration& stray : graph.stray_declarations)
    infos.push_back({stray.name, &stray.declared});
  std::ranges::stable_sort(infos, {}, [](const NamedDeclaration& info) { return info.declared->position; });
  return infos;
}

}  // namespace nnferry
