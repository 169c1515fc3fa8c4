#include "analysis/declarations.h"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "analysis/data_rules.h"
#include "analysis/failing_branches.h"
#include "base/error.h"
#include "ir/function_index.h"
#include "ir/traversal.h"
#include "ops/core/registry.h"
#include "symbolic/names.h"

namespace nnferry {
namespace {

using NameCounts = std::map<std::string, int>;

void count_names(const Type& type, NameCounts& counts) {
  if (type.inner) count_names(*type.inner, counts);
  if (!type.shape) return;
  for (const DeclaredDim& dim : *type.shape) {
    if (dim.name) ++counts[*dim.name];
  }
}

// Whether the operator is unknown, so that inference trusts the declarations of its outputs.
bool is_unknown(const Node& node, FunctionIndex& functions) {
  return find_operator(node.schema) == nullptr && functions.find(node) == nullptr;
}

// The names that inference takes from the file: at inputs, and behind operators that it does not know.
NameCounts given_names(const Model& model) {
  NameCounts names;
  FunctionIndex functions(model);
  const auto count_at_outputs = [&](const Graph& graph) {
    for (const Port& port : graph.outputs()) {
      const Node* producer = port.value->producer();
      if (producer != nullptr && &producer->graph() == &graph && is_unknown(*producer, functions))
        count_names(port.declared.type, names);
    }
  };
  for (const Port& port : model.graph->inputs()) count_names(port.declared.type, names);
  count_at_outputs(*model.graph);
  for_each_node(*model.graph, [&](const Node& node) {
    for (const Graph* subgraph : node.subgraphs()) count_at_outputs(*subgraph);
    if (!is_unknown(node, functions)) return;
    for (const Value* output : node.outputs()) {
      if (output != nullptr && output->declared) count_names(output->declared->type, names);
    }
  });
  return names;
}

std::string name_for_size(const std::string& input, size_t axis, const NameCounts& taken) {
  std::string stem;
  for (const char c : input) stem += is_identifier(std::string("_") + c) ? c : '_';
  std::string name = fmt::format("{}{}_dim{}", is_identifier(stem) ? "" : "_", stem, axis);
  while (taken.contains(name)) name += '_';
  return name;
}

bool has_type(const Fact& fact) {
  if (fact.kind == Kind::kSequence || fact.kind == Kind::kOptional) return fact.item && has_type(*fact.item);
  return (fact.kind == Kind::kTensor || fact.kind == Kind::kMap) && fact.dtype != DType::kUnknown;
}

bool is_resolved(const Fact& fact) {
  if (!has_type(fact)) return false;
  if (fact.item) return is_resolved(*fact.item);
  return fact.kind == Kind::kMap || (fact.shape && std::ranges::none_of(*fact.shape, &Dim::has_unknown));
}

Type without_shapes(Type type) {
  type.shape.reset();
  if (type.inner) type.inner = std::make_shared<const Type>(without_shapes(*type.inner));
  return type;
}

bool prints_as_name(const Dim& size) {
  const std::vector<std::string> names = size.symbols();
  return names.size() == 1 && names.front() == size.text();
}

// Runtimes assume that sizes with the same name are equal, and reuse buffers accordingly. So sizes that print
// alike but may differ are numbered: "N", "N#2", "N#3".
class SizeSpelling {
 public:
  std::string numbered(const std::string& text, const Dim& size) {
    std::vector<Dim>& alike = sizes_[text];
    const int64_t index = std::ranges::find(alike, size) - alike.begin();
    if (index == std::ssize(alike)) alike.push_back(size);
    return index == 0 ? text : fmt::format("{}#{}", text, index + 1);
  }

 private:
  std::map<std::string, std::vector<Dim>> sizes_;
};

class Declarer {
 public:
  explicit Declarer(const Model& model)
      : given_names_(given_names(model)), functions_(model), ir_version_(model.ir_version) {
    // The sizes that reach the outputs get the plain names.
    for (const Port& port : model.graph->outputs()) type_of(port.value->fact, {});
  }

  void declare_values(Graph& graph) {
    graph.stray_declarations.clear();
    for (Value* weight : graph.initializers()) {
      if (weight->declared) declare(*weight);
    }
    for (const Port& port : graph.inputs()) {
      if (port.value->declared) declare(*port.value);
    }
    std::unordered_set<const Value*> own_outputs;
    for (const Port& port : graph.outputs()) own_outputs.insert(port.value);
    for (const Node& node : graph.nodes()) {
      for (Value* output : node.outputs()) {
        if (output != nullptr && (output->declared || !own_outputs.contains(output))) declare(*output);
      }
      for (Graph* subgraph : node.subgraphs()) {
        declare_ports(*subgraph, node);
        declare_values(*subgraph);
      }
    }
  }

  std::vector<std::string> declare_model_outputs(Graph& graph) {
    NameCounts names = given_names_;
    for (const Port& port : graph.outputs()) count_names(port.declared.type, names);
    std::vector<std::string> unproven;
    for (size_t position = 0; position < graph.outputs().size(); ++position) {
      const Value& output = *graph.output(position);
      Type& type = graph.output_declaration(position).type;
      const Type before = std::exchange(type, type_of(output.fact, type));
      keep_own_names(before, output.fact, type);
      if (!has_type(output.fact) || (type.kind == Kind::kTensor && !type.shape)) {
        unproven.push_back(output.name());
        if (before.shape) type.shape.emplace(before.shape->size());
      }
      keep_unique_names(before, type, names);
    }
    return unproven;
  }

 private:
  // Where the declaration is trusted, a name that is right for some input axis needs no number.
  static void keep_own_names(const Type& before, const Fact& fact, Type& type) {
    if (!before.shape || !type.shape || fact.rank() != std::ssize(*before.shape)) return;
    for (size_t axis = 0; axis < type.shape->size(); ++axis) {
      const Dim& size = (*fact.shape)[axis];
      if (prints_as_name(size) && (*before.shape)[axis].name == size.text())
        (*type.shape)[axis].name = size.text();
    }
  }

  // A name that occurs only once, such as "detections", implies no equality and helps the reader, so it
  // stays.
  static void keep_unique_names(const Type& before, Type& type, const NameCounts& names) {
    if (!before.shape || !type.shape || before.shape->size() != type.shape->size()) return;
    for (size_t axis = 0; axis < type.shape->size(); ++axis) {
      const std::string name = (*before.shape)[axis].name.value_or("");
      DeclaredDim& dim = (*type.shape)[axis];
      if (!dim.size && !dim.name && is_identifier(name) && names.at(name) == 1) dim.name = name;
    }
  }

  void declare_ports(Graph& subgraph, const Node& owner) {
    for (size_t position = 0; position < subgraph.inputs().size(); ++position) {
      Type& type = subgraph.input_declaration(position).type;
      // ONNX Runtime gives a loop's counter and condition the rank that they declare.
      const bool decides_rank = owner.is("Loop") && position < 2 && type.shape;
      if (!decides_rank) type = type_of(subgraph.input(position)->fact, type);
    }
    for (size_t position = 0; position < subgraph.outputs().size(); ++position) {
      Type& type = subgraph.output_declaration(position).type;
      type = type_of(subgraph.output(position)->fact, type);
    }
  }

  void declare(Value& value) {
    // A Cast may produce a type that the file's IR version cannot declare.
    const bool can_be_named = version_violation(value.fact.dtype, ir_version_).empty();
    if (!value.declared && !(has_type(value.fact) && can_be_named)) return;
    Declaration declared = value.declared ? *value.declared : Declaration{};
    declared.type = has_type(value.fact) || declared.type.kind != Kind::kTensor
                        ? type_of(value.fact, declared.type)
                        : Type{};
    if (value.declared && value.producer() != nullptr && is_unknown(*value.producer(), functions_))
      keep_own_names(value.declared->type, value.fact, declared.type);
    const bool says_nothing = declared.type.kind == Kind::kUnknown && declared.annotations.doc.empty() &&
                              declared.annotations.metadata.empty();
    value.declared = says_nothing ? nullptr : std::make_shared<const Declaration>(std::move(declared));
  }

  Type type_of(const Fact& fact, const Type& before) {
    if (fact.kind == Kind::kSparseTensor || before.kind == Kind::kSparseTensor) return before;
    if (!has_type(fact)) return without_shapes(before);
    Type type = fact.type();
    if (type.kind == before.kind) type.other_fields = before.other_fields;
    if (fact.item)
      type.inner = std::make_shared<const Type>(type_of(*fact.item, before.inner ? *before.inner : Type{}));
    if (!type.shape) return type;
    const bool same_rank = before.shape && before.shape->size() == type.shape->size();
    for (size_t axis = 0; axis < type.shape->size(); ++axis) {
      DeclaredDim& dim = (*type.shape)[axis];
      if (same_rank) dim.other_fields = (*before.shape)[axis].other_fields;
      if (!dim.name) continue;
      // Equal names mean equal sizes, and the model may already have a size that is called "N*3".
      const Dim& size = (*fact.shape)[axis];
      while (!prints_as_name(size) && given_names_.contains(*dim.name)) dim.name = "(" + *dim.name + ")";
      dim.name = spelling_.numbered(*dim.name, size);
    }
    return type;
  }

  NameCounts given_names_;
  FunctionIndex functions_;
  SizeSpelling spelling_;
  int64_t ir_version_;
};

void forget_declarations(Graph& graph, FunctionIndex& functions) {
  graph.stray_declarations.clear();
  for (const Port& port : graph.inputs()) port.value->declared = nullptr;
  for (const Node& node : graph.nodes()) {
    for (Graph* subgraph : node.subgraphs()) forget_declarations(*subgraph, functions);
    if (is_unknown(node, functions)) continue;
    for (Value* output : node.outputs()) {
      if (output != nullptr) output->declared = nullptr;
    }
  }
}

}  // namespace

std::vector<std::string> name_free_input_sizes(Model& model) {
  NameCounts taken = given_names(model);
  std::vector<std::string> names;
  Graph& graph = *model.graph;
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    Type& type = graph.input_declaration(position).type;
    if (type.kind != Kind::kTensor || !type.shape) continue;
    const Shape shape = *Fact::declared(type).shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (!shape[axis].has_unknown()) continue;
      names.push_back(name_for_size(graph.input(position)->name(), axis, taken));
      ++taken[names.back()];
      (*type.shape)[axis].size.reset();
      (*type.shape)[axis].name = names.back();
    }
  }
  return names;
}

Coverage coverage_of(const Model& model) {
  Coverage coverage;
  for_each_node(*model.graph, [&](const Node& node) {
    for (const Value* output : node.outputs()) {
      if (output == nullptr) continue;
      ++coverage.values;
      if (is_resolved(output->fact)) ++coverage.resolved;
    }
  });
  return coverage;
}

DeclarationGaps declare_facts(Model& model) {
  const int64_t withheld = forget_shapes_before_failing_branches(model);
  Declarer declarer(model);
  declarer.declare_values(*model.graph);
  FunctionIndex functions(model);
  for (const Function& function : model.functions) forget_declarations(*function.body, functions);
  return {declarer.declare_model_outputs(*model.graph), withheld};
}

}  // namespace nnferry
