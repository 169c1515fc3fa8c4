#include "edits/int32/narrow.h"

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/codes.h"
#include "base/options.h"
#include "base/text.h"
#include "edits/int32/operands.h"
#include "edits/ranges.h"
#include "ir/op_types.h"
#include "ir/traversal.h"

namespace nnferry::edits {
namespace {

// An output of a graph, by its position.
using OutputSlot = std::pair<Graph*, size_t>;

// The readers of a value that want one of the two types.
struct Readers {
  std::vector<Use> uses;
  std::vector<OutputSlot> outputs;

  bool empty() const { return uses.empty() && outputs.empty(); }
};

bool is_stored_constant(const Value& value) {
  const bool is_stored =
      value.initializer || (value.producer() != nullptr && value.producer()->is("Constant"));
  return is_stored && value.fact.constant.has_value();
}

// These need no Cast before them, whichever type their input gets.
bool takes_either_type(const Node& node) {
  return is_any_of(node, {"Shape", "Size"}) || (node.is("Cast") && !is_int64(node.output()));
}

// It first decides every type on the unchanged graph, and then changes one value at a time.
class Narrower {
 public:
  explicit Narrower(Model& model) : root_(*model.graph) {
    note_graph(root_, true);
    for_each_node(root_, [&](Node& node) { note_node(node, narrow_operands(node)); });
  }

  Narrowed run() {
    for (Value* value : values_) check_range(*value);
    for (Value* value : values_) change(*value);
    for (Node* cast : casts_of_int32_) remove_cast(*cast);
    return std::move(result_);
  }

 private:
  void note_value(Value* value, bool is_narrow) {
    if (!is_int64(value)) return;
    if (known_.insert(value).second) values_.push_back(value);
    if (is_narrow) narrow_.insert(value);
  }

  void note_graph(Graph& graph, bool has_narrow_ports) {
    for (size_t position = 0; position < graph.inputs().size(); ++position) {
      Value* input = graph.input(position);
      const bool counts_iterations = position == 0 && graph.owner() != nullptr && graph.owner()->is("Loop");
      note_value(input, has_narrow_ports && !counts_iterations && !input->sparse_initializer);
    }
    for (Value* weight : graph.initializers()) note_value(weight, false);
    for (size_t position = 0; position < graph.outputs().size(); ++position) {
      if (is_int64(graph.output(position)))
        readers_of(graph.output(position), has_narrow_ports).outputs.emplace_back(&graph, position);
    }
  }

  void note_node(Node& node, const NarrowOperands& narrow) {
    for (size_t position = 0; position < node.inputs().size(); ++position) {
      Value* input = node.input(position);
      if (!is_int64(input)) continue;
      if (!narrow.inputs[position] || !takes_either_type(node))
        readers_of(input, narrow.inputs[position]).uses.push_back({&node, static_cast<int>(position)});
    }
    for (size_t position = 0; position < node.outputs().size(); ++position)
      note_value(node.output(position), narrow.outputs[position]);
    const bool is_narrow =
        std::ranges::count(narrow.inputs, true) + std::ranges::count(narrow.outputs, true) > 0;
    for (Graph* body : node.subgraphs()) note_graph(*body, is_narrow);
  }

  Readers& readers_of(const Value* value, bool want_int32) {
    return (want_int32 ? of_int32_ : of_int64_)[value];
  }

  // Constants and Casts can give either type, so they follow their readers.
  bool becomes_int32(const Value& value) {
    const bool is_wanted = !readers_of(&value, true).empty();
    if (is_stored_constant(value)) return is_wanted && readers_of(&value, false).empty();
    const bool is_cast = value.producer() != nullptr && value.producer()->is("Cast");
    return narrow_.contains(&value) && (!is_cast || is_wanted || readers_of(&value, false).empty());
  }

  void check_range(const Value& value) {
    const Readers& readers = readers_of(&value, true);
    if (!becomes_int32(value) && readers.empty()) return;
    const Node* producer = value.producer();
    const bool is_stored = value.initializer || is_stored_constant(value);
    // A limit is clamped where it is stored, and the nodes that move it then keep it in range.
    if (becomes_int32(value) && producer != nullptr && (producer->is("Where") || passes_on(*producer, 0)))
      return;
    const bool has_other_readers = becomes_int32(value) && value.uses().size() > readers.uses.size();
    if (is_stored && !has_other_readers && readers.outputs.empty() &&
        std::ranges::all_of(readers.uses, is_only_a_limit))
      return;
    if (!is_stored && producer != nullptr) result_.assumed_in_range.insert(value.name());
    const std::optional<Tensor> known = value.initializer ? value.initial_tensor() : value.fact.constant;
    if (const std::optional<std::string> number =
            known ? first_out_of_range(*known, DType::kInt32) : std::nullopt)
      throw beyond_int32(producer != nullptr ? producer->place() : Place(), value.name(), *number);
  }

  void change(Value& value) {
    const bool is_narrow = becomes_int32(value);
    const Readers& others = readers_of(&value, !is_narrow);
    const std::string name = value.name();
    const auto is_of_model = [&](const OutputSlot& slot) { return slot.first == &root_; };
    if (std::ranges::any_of(readers_of(&value, true).outputs, is_of_model)) result_.outputs.push_back(name);
    for (const auto& [graph, position] : readers_of(&value, true).outputs) {
      Type& declared = graph->output_declaration(position).type;
      if (declared.dtype == DType::kInt64) declared.dtype = DType::kInt32;
    }
    if (is_narrow) retype(value);
    if (others.empty()) return;

    const DType other_type = is_narrow ? DType::kInt64 : DType::kInt32;
    Value* twin = is_stored_constant(value) ? add_copy(value) : add_cast(value, other_type);
    twin->fact = Fact::tensor(other_type);
    for (const auto& [node, position] : others.uses) node->set_input(position, twin);
    for (const auto& [graph, position] : others.outputs) graph->set_output(position, twin);
    if (std::ranges::any_of(others.outputs, is_of_model)) {
      value.rename(root_.fresh_name(name + "_int64"));
      twin->rename(name);
    }
    result_.retyped.insert(twin->name());
  }

  void retype(Value& value) {
    Graph& graph = value.graph();
    result_.retyped.insert(value.name());
    if (value.declared) {
      Declaration declared = *value.declared;
      declared.type.dtype = DType::kInt32;
      value.declared = std::make_shared<const Declaration>(std::move(declared));
    }
    if (value.initializer) {
      StoredTensor stored = *value.initializer;
      stored.tensor = saturating_cast(stored.tensor, DType::kInt32);
      graph.set_initializer(&value, std::move(stored));
    }
    for (size_t position = 0; value.is_input() && position < graph.inputs().size(); ++position) {
      if (graph.input(position) != &value) continue;
      Type& declared = graph.input_declaration(position).type;
      if (declared.dtype == DType::kInt64) declared.dtype = DType::kInt32;
      if (&graph == &root_ && !is_stored_constant(value)) result_.inputs.push_back(value.name());
    }
    if (value.producer() != nullptr) retype_attributes(*value.producer());
  }

  void retype_attributes(Node& node) {
    if (node.is("Cast")) {
      node.set_attribute({"to", static_cast<int>(DType::kInt32)});
      if (node.input(0)->fact.dtype == DType::kInt32 || passes_on(node, 0)) casts_of_int32_.push_back(&node);
    } else if (node.is("Constant")) {
      node.remove_attribute(std::string(node.attributes().front().name));
      node.set_attribute({"value", saturating_cast(*node.output()->fact.constant, DType::kInt32)});
    } else if (node.is("ConstantOfShape")) {
      const Tensor fill = node.attribute("value")->tensors.at(0).tensor;
      if (const std::optional<std::string> number = first_out_of_range(fill, DType::kInt32))
        throw beyond_int32(node.place(), node.output()->name(), *number);
      node.set_attribute({"value", fill.cast(DType::kInt32)});
    }
  }

  static Value* add_copy(const Value& constant) {
    Graph& graph = constant.graph();
    Value* copy = graph.add_value(graph.fresh_name(constant.name() + "_int32"));
    graph.set_initializer(copy, StoredTensor{saturating_cast(*constant.fact.constant, DType::kInt32)});
    return copy;
  }

  // It goes to the end of the graph, which is sorted afterwards.
  Value* add_cast(Value& value, DType to) {
    Graph& graph = value.graph();
    Node& cast = graph.add_node("Cast");
    cast.set_inputs({&value});
    cast.add_attribute({"to", static_cast<int>(to)});
    ++result_.casts;
    return cast.add_output(graph.fresh_name(fmt::format("{}_{}", value.name(), name_of(to))));
  }

  static void remove_cast(Node& cast) {
    if (cast.output()->is_output()) return;
    cast.output()->replace_uses_with(cast.input(0));
    cast.graph().erase(cast);
  }

  Graph& root_;
  Values values_;  // all of type int64, each after those that it is computed from
  std::unordered_set<const Value*> known_;
  std::unordered_set<const Value*> narrow_;  // those whose definition can give int32
  std::unordered_map<const Value*, Readers> of_int32_;
  std::unordered_map<const Value*, Readers> of_int64_;
  std::vector<Node*> casts_of_int32_;  // which no longer do anything
  Narrowed result_;
};

}  // namespace

Error beyond_int32(const Place& where, const std::string& name, const std::string& number) {
  const Remedy remedy =
      advise("keep int64 inside, and change only inputs and outputs with {}", Option::kDtype);
  const std::string what = fmt::format("{} holds {}, which int32 cannot", quote(name), number);
  return {ErrorKind::kUnsupported, {{where, what, remedy, Code::kOutOfRange}}};
}

Narrowed narrow_to_int32(Model& model) {
  Narrowed narrowed = Narrower(model).run();
  const auto drop_stale_declarations = [&](Graph& graph) {
    std::erase_if(graph.stray_declarations,
                  [&](const StrayDeclaration& stray) { return narrowed.retyped.contains(stray.name); });
  };
  drop_stale_declarations(*model.graph);
  for_each_node(*model.graph, [&](const Node& node) {
    for (Graph* body : node.subgraphs()) drop_stale_declarations(*body);
  });
  resolve_operators(model);
  sort_nodes(*model.graph);
  return narrowed;
}

}  // namespace nnferry::edits
