#include "lossy/float16/retype.h"

#include <algorithm>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>

#include "ir/traversal.h"
#include "lossy/float16/operators.h"
#include "ops/traits/query.h"
#include "rewrite/dead_code.h"

namespace nnferry::lossy {
namespace {

// The node of `graph` that is `node` or holds it. Null stands for the end of the graph.
Node* place_in(const Graph& graph, Node* node) {
  while (node != nullptr && &node->graph() != &graph) node = node->graph().owner();
  return node;
}

std::string name_with(const Value& value, const char* suffix) {
  return value.graph().fresh_name(value.name() + suffix);
}

// Facts stay those of the float32 model throughout.
class Retyper {
 public:
  Retyper(Model& model, const NodeSet& converted) : model_(model), converted_(converted) {}

  int64_t run() {
    retype(*model_.graph);
    // Before IR version 4, a weight is listed among the inputs.
    for (size_t position = model_.graph->inputs().size(); position-- > 0;) {
      const Value* input = model_.graph->input(position);
      if (copied_.contains(input) && !input->is_used()) model_.graph->remove_input(position);
    }
    erase_if_unused(originals_, {});
    return casts_;
  }

 private:
  void retype(Graph& graph) {
    for (Node* node : sorted_nodes(graph)) {
      for (size_t position = 0; position < node->inputs().size(); ++position) {
        Value* input = node->input(position);
        if (!is_float32(input) || takes_both_precisions(*node)) continue;
        node->set_input(position, wants_half(*node, position) ? as_half(input, node) : as_float(input, node));
      }
      for (Graph* body : node->subgraphs()) retype(*body);
      if (converted_.contains(node)) convert_outputs(*node);
    }
    for (size_t position = 0; position < graph.outputs().size(); ++position)
      graph.set_output(position, as_float(graph.output(position), graph.owner()));
  }

  bool wants_half(const Node& node, size_t position) const {
    return converted_.contains(&node) && takes_half(node, position);
  }

  void convert_outputs(Node& node) {
    if (node.is("Cast")) node.set_attribute({"to", static_cast<int64_t>(DType::kFloat16)});
    if (node.is("ConstantOfShape")) {
      const Attribute* fill = node.attribute("value");
      const Tensor value = fill != nullptr ? fill->tensors.at(0).tensor : Tensor::zeros(DType::kFloat, {1});
      node.set_attribute({"value", value.cast(DType::kFloat16)});
    }
    for (size_t position = 0; position < node.outputs().size(); ++position) {
      if (!gives_half(node, position)) continue;
      Value* output = node.output(position);
      // Only a graph output must keep its original name.
      float_names_[output] = output->is_output() ? output->name() : name_with(*output, "_fp32");
      output->rename(name_with(*output, "_fp16"));
      if (!output->declared) continue;
      Declaration declared = *output->declared;
      declared.type.dtype = DType::kFloat16;
      output->declared = std::make_shared<const Declaration>(std::move(declared));
    }
  }

  Value* as_float(Value* value, Node* reader) {
    if (!float_names_.contains(value)) return value;
    Value*& counterpart = counterparts_[value];
    if (counterpart == nullptr) counterpart = add_cast(value, DType::kFloat, float_names_.at(value), reader);
    return counterpart;
  }

  Value* as_half(Value* value, Node* reader) {
    if (float_names_.contains(value)) return value;
    Value*& counterpart = counterparts_[value];
    if (counterpart != nullptr) return counterpart;
    const std::string name = name_with(*value, "_fp16");
    counterpart = can_copy(*value) ? add_copy(value, name) : add_cast(value, DType::kFloat16, name, reader);
    counterpart->fact = value->fact.without_contents();
    return counterpart;
  }

  bool can_copy(const Value& value) const {
    const Tensor* stored = stored_tensor(&value);
    const bool may_be_fed =
        value.is_input() && (model_.inputs_override_initializers() || value.graph().parent() != nullptr);
    if (!stored || may_be_fed) return false;
    return stored->size() <= kSmallConstant || std::ranges::all_of(value.uses(), [&](const Use& use) {
             return wants_half(*use.node, use.position) || has_class(*use.node, OpClass::kReadsOnlyShape);
           });
  }

  Value* add_copy(Value* value, const std::string& name) {
    Graph& graph = value->graph();
    const Tensor converted = stored_tensor(value)->cast(DType::kFloat16);
    Value* copy = nullptr;
    if (value->producer() != nullptr) {
      Node& constant = graph.add_node("Constant", value->producer());
      constant.add_attribute({"value", converted});
      copy = constant.add_output(name);
    } else {
      copy = graph.add_value(name);
      graph.set_initializer(copy, StoredTensor{converted});
      if (value->is_input()) graph.add_input(copy, {Fact::of(converted).type()});
    }
    for (const Use& use : std::vector<Use>(value->uses().begin(), value->uses().end())) {
      if (has_class(*use.node, OpClass::kReadsOnlyShape)) use.node->set_input(use.position, copy);
    }
    copied_.insert(value);
    originals_.push_back(value);
    return copy;
  }

  Value* add_cast(Value* value, DType to, const std::string& name, Node* reader) {
    Node& cast = value->graph().add_node("Cast", place_in(value->graph(), reader));
    cast.set_inputs({value});
    cast.add_attribute({"to", static_cast<int64_t>(to)});
    ++casts_;
    Value* result = cast.add_output(name);
    result->fact = value->fact.without_contents();
    return result;
  }

  Model& model_;
  const NodeSet& converted_;
  std::unordered_map<const Value*, std::string> float_names_;  // for each value that became float16
  std::unordered_map<const Value*, Value*> counterparts_;      // the same value in the other type
  std::unordered_set<const Value*> copied_;
  Values originals_;  // the same, in order
  int64_t casts_ = 0;
};

}  // namespace

int64_t retype(Model& model, const NodeSet& converted) {
  const int64_t casts = Retyper(model, converted).run();
  resolve_operators(model);
  return casts;
}

}  // namespace nnferry::lossy
