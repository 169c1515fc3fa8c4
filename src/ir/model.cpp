#include "ir/model.h"

#include <map>

#include "ir/traversal.h"

namespace nnferry {
namespace {

// Opset imports came with IR version 3.
constexpr int kFirstIrVersionWithImports = 3;

std::optional<int64_t> opset_in_force(const Model& model, const OpsetImports& imports,
                                      std::string_view domain) {
  const int64_t newest = newest_opset(domain);
  const bool predates_imports = model.ir_version > 0 && model.ir_version < kFirstIrVersionWithImports;
  const int64_t of_model = imported_opset(model.opsets, domain).value_or(predates_imports ? 1 : newest);
  const int64_t opset = imported_opset(imports, domain).value_or(of_model);
  return opset <= newest ? std::optional(opset) : std::nullopt;
}

void resolve_in(const Model& model, const OpsetImports& imports, const Graph& graph) {
  std::map<std::string, std::optional<int64_t>> opset_of;
  for_each_node(graph, [&](Node& node) {
    const auto [entry, is_new] = opset_of.try_emplace(node.domain);
    if (is_new) entry->second = opset_in_force(model, imports, node.domain);
    node.schema = entry->second ? find_schema(node.domain, node.op_type, *entry->second) : nullptr;
    // A standard operator wins over a function of its name, but a vendor's is whatever the model defines.
    if (node.schema && node.schema->status == Status::kForeign && model.find_function(node))
      node.schema = nullptr;
  });
}

}  // namespace

std::optional<int64_t> imported_opset(const OpsetImports& imports, std::string_view domain) {
  std::optional<int64_t> version;
  for (const OpsetImport& entry : imports) {
    if (canonical_domain(entry.domain) == canonical_domain(domain)) version = entry.version;
  }
  return version;
}

void set_opset(OpsetImports& imports, std::string_view domain, int64_t version) {
  if (!imported_opset(imports, domain)) imports.push_back({std::string(domain)});
  for (OpsetImport& entry : imports) {
    if (canonical_domain(entry.domain) == canonical_domain(domain)) entry.version = version;
  }
}

const Function* Model::find_function(const Node& call) const {
  for (const Function& function : functions) {
    const bool same_domain = canonical_domain(function.domain) == canonical_domain(call.domain);
    if (function.name == call.op_type && same_domain && function.overload == call.overload) return &function;
  }
  return nullptr;
}

void resolve_operators(Model& model) {
  resolve_in(model, model.opsets, *model.graph);
  for (const Function& function : model.functions) {
    resolve_in(model, function.opsets, *function.body);
    for (const Attribute& attribute : function.attribute_defaults) {
      for (const auto& graph : attribute.graphs) resolve_in(model, function.opsets, *graph);
    }
  }
}

}  // namespace nnferry
