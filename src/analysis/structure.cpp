#include "analysis/structure.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "analysis/data_rules.h"
#include "base/text.h"
#include "ir/function_index.h"
#include "ops/core/signature.h"

namespace nnferry {
namespace {

bool is_standard_domain(std::string_view domain) {
  return canonical_domain(domain).empty() || domain == "ai.onnx.ml" || domain.starts_with("ai.onnx.preview");
}

// The standard still tolerates its retired experimental operators, but no other nonstandard operator in its
// domains.
bool is_nonstandard_operator(const Schema& schema) {
  constexpr std::string_view kRetired[] = {
      "Affine", "Crop", "DynamicSlice", "ImageScaler", "ParametricSoftplus", "Scale", "ScaledTanh"};
  return schema.status == Status::kForeign && is_standard_domain(schema.domain) &&
         std::ranges::count(kRetired, schema.name) == 0;
}

std::string first_opset_of(const Node& node) {
  for (const Schema& schema : versions_of(node.domain, node.op_type)) {
    if (schema.status != Status::kForeign) return fmt::format("it came with opset {}", schema.version);
  }
  return {};
}

std::vector<std::string> attribute_names_of(const Function& function) {
  std::vector<std::string> names = function.attribute_names;
  for (const Attribute& attribute : function.attribute_defaults) names.push_back(attribute.name);
  return names;
}

class StructureCheck {
 public:
  explicit StructureCheck(const Model& model) : model_(model), functions_(model) {}

  std::vector<Problem> run() {
    check_versions();
    check_interface("input", model_.graph->inputs());
    check_interface("output", model_.graph->outputs());
    check_graph(*model_.graph, model_.opsets);
    check_functions();
    return std::move(problems_);
  }

 private:
  void report(Place where, std::string what, std::string remedy = {}) {
    problems_.push_back({std::move(where), std::move(what), std::move(remedy)});
  }

  void report_any(const Place& where, std::string violation) {
    if (!violation.empty()) report(where, std::move(violation));
  }

  void check_versions() {
    if (model_.ir_version <= 0) report("model", "it states no IR version");
    if (model_.ir_version > newest_ir_version()) {
      report("model", fmt::format("IR version {} is newer than {}", model_.ir_version, newest_ir_version()));
    }
    if (model_.ir_version >= 3 && model_.opsets.empty()) report("model", "it imports no opset");
    if (model_.ir_version > 0 && model_.ir_version < 3 && !model_.opsets.empty())
      report("model", "it imports an opset, which needs IR version 3");
    for (const OpsetImport& entry : model_.opsets) {
      if (is_standard_domain(entry.domain) && entry.version > newest_opset(entry.domain)) {
        report("model", fmt::format("opset {} of domain {} is newer than {}", entry.version,
                                    quote(entry.domain), newest_opset(entry.domain)));
      }
    }
    std::set<std::string> keys;
    for (const auto& entry : model_.annotations.metadata) {
      if (!keys.insert(entry.first).second)
        report("model", "metadata key " + quote(entry.first) + " is repeated");
    }
  }

  void check_functions() {
    std::set<std::vector<std::string>> identities;
    for (const Function& function : model_.functions) {
      const Place where = "function " + quote(function.domain + "." + function.name);
      if (!identities.insert({function.domain, function.name, function.overload}).second)
        report(where, "it is defined twice");
      if (function.name.empty()) report(where, "it has no name");
      check_parameters(function, where);
      function_ = &function;
      check_body(*function.body, function.opsets);
    }
  }

  void check_parameters(const Function& function, const Place& where) {
    std::set<std::string> outputs;
    for (const Port& port : function.body->outputs()) {
      if (!outputs.insert(port.value->name()).second)
        report(where, "output " + quote(port.value->name()) + " is listed twice");
    }
    std::set<std::string> attributes;
    for (const std::string& name : attribute_names_of(function)) {
      if (!attributes.insert(name).second) report(where, "attribute " + quote(name) + " is listed twice");
    }
  }

  void check_attributes(const Node& node) {
    for (const Attribute& attribute : node.attributes()) {
      if (attribute.name.empty()) report(node.place(), "an attribute has no name");
      for (const StoredTensor& stored : attribute.tensors) check_stored(stored, node.place());
      for (const SparseTensor& sparse : attribute.sparse_tensors) check_sparse(sparse, node.place());
      if (attribute.reference.empty()) continue;
      if (function_ == nullptr ||
          std::ranges::count(attribute_names_of(*function_), attribute.reference) == 0) {
        report(node.place(), fmt::format("attribute {} refers to {}, which no function around it declares",
                                         quote(attribute.name), quote(attribute.reference)));
      }
    }
  }

  void check_stored(const StoredTensor& stored, const Place& where) {
    report_any(where, version_violation(stored.tensor.dtype(), model_.ir_version));
  }

  void check_sparse(const SparseTensor& sparse, const Place& where) {
    check_stored(sparse.values, where);
    report_any(where, sparse_violation(sparse));
  }

  void check_declared(const Declaration& declared, const Place& where) {
    report_any(where, version_violation(declared.type, model_.ir_version));
  }

  // A function's nodes must mean the same at the model's opset, since a runtime may inline them.
  void check_same_version(const Node& node) {
    const std::optional<int64_t> opset = imported_opset(model_.opsets, node.domain);
    if (opset && *opset <= newest_opset(node.domain) &&
        find_schema(node.domain, node.op_type, *opset) != node.schema)
      report(node.place(),
             fmt::format("the model's opset {} has another version of the operator than its function's",
                         *opset));
  }

  void check_interface(const std::string& role, const std::vector<Port>& ports) {
    for (const Port& port : ports) {
      const Type& type = port.declared.type;
      const Place where = role + " " + quote(port.value->name());
      if (type.kind == Kind::kUnknown || (type.kind == Kind::kTensor && type.dtype == DType::kUnknown)) {
        report(where, "it declares no type");
      } else if (type.kind == Kind::kTensor && !type.shape) {
        report(where, "it declares no shape, not even a rank");
      }
    }
  }

  void check_graph(const Graph& graph, const OpsetImports& opsets) {
    if (graph.name.empty())
      report(graph.owner() != nullptr ? graph.owner()->place() : "model", "its graph has no name");
    check_body(graph, opsets);
  }

  void check_body(const Graph& graph, const OpsetImports& opsets) {
    Values defined;
    for (const Port& port : graph.inputs()) {
      const Place where = "input " + quote(port.value->name());
      define(*port.value, where, defined);
      check_declared(port.declared, where);
    }
    for (Value* weight : graph.initializers()) {
      const Place where = "initializer " + quote(weight->name());
      if (weight->initializer) check_stored(*weight->initializer, where);
      if (weight->sparse_initializer) check_sparse(*weight->sparse_initializer, where);
      if (weight->is_input()) continue;
      define(*weight, where, defined);
      if (!model_.inputs_override_initializers())
        report(where, "before IR version 4 it must also be an input");
    }
    for (const Node& node : graph.nodes()) {
      check_node(node, opsets);
      for (Value* output : node.outputs()) {
        if (output != nullptr) define(*output, node.place(), defined);
      }
    }
    for (const Port& port : graph.outputs()) {
      const Place where = "output " + quote(port.value->name());
      if (!port.value->is_defined()) report(where, "nothing defines it");
      check_declared(port.declared, where);
    }
    for (const Value* value : defined) {
      visible_.erase(value);
      names_.erase(names_.find(value->name()));
    }
  }

  void define(Value& value, const Place& where, Values& defined) {
    if (value.name().empty()) report(where, "it has no name");
    if (value.declared) check_declared(*value.declared, where);
    // A subgraph's inputs and initializers may shadow outer names; nothing else may.
    const bool may_hide = value.producer() == nullptr && value.graph().parent() != nullptr;
    if (names_.contains(value.name()) && !may_hide) report(where, quote(value.name()) + " is defined twice");
    names_.insert(value.name());
    visible_.insert(&value);
    defined.push_back(&value);
  }

  void check_node(const Node& node, const OpsetImports& opsets) {
    for (const Value* input : node.inputs()) {
      if (input == nullptr || visible_.contains(input)) continue;
      const char* fault = input->is_defined() ? "is defined only by a later node" : "is defined nowhere";
      report(node.place(), fmt::format("input {} {}", quote(input->name()), fault));
    }
    if (node.inputs().empty() && node.outputs().empty())
      report(node.place(), "it has neither inputs nor outputs");
    check_attributes(node);
    check_operator(node, opsets);
    for (const Graph* subgraph : node.subgraphs()) check_graph(*subgraph, opsets);
  }

  void check_operator(const Node& node, const OpsetImports& opsets) {
    const std::optional<int64_t> opset = imported_opset(opsets, node.domain);
    if (!opset && model_.ir_version >= 3)
      report(node.place(), "its domain " + quote(node.domain) + " is not imported");
    if (node.schema != nullptr && !is_nonstandard_operator(*node.schema)) {
      for (std::string& violation : form_violations(node)) report(node.place(), std::move(violation));
      if (function_ != nullptr) check_same_version(node);
      if (node.schema->status == Status::kDeprecated)
        report(node.place(), "the operator is deprecated at this opset");
    } else if (is_standard_domain(node.domain) && functions_.find(node) == nullptr &&
               opset.value_or(0) <= newest_opset(node.domain)) {
      report(node.place(), fmt::format("opset {} has no such operator", opset.value_or(0)),
             first_opset_of(node));
    }
  }

  const Model& model_;
  FunctionIndex functions_;
  const Function* function_ = nullptr;  // the one being checked
  std::unordered_set<const Value*> visible_;
  std::unordered_multiset<std::string> names_;
  std::vector<Problem> problems_;
};

}  // namespace

bool is_outside_its_opset(const Schema& schema) {
  return is_nonstandard_operator(schema) || schema.status == Status::kDeprecated;
}

std::vector<Problem> structural_violations(const Model& model) { return StructureCheck(model).run(); }

}  // namespace nnferry
