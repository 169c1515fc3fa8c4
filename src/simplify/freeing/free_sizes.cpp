#include "simplify/freeing/free_sizes.h"

#include <algorithm>
#include <iterator>

#include "analysis/inference.h"
#include "base/codes.h"
#include "base/options.h"
#include "base/text.h"
#include "ir/clone.h"
#include "ir/op_types.h"
#include "ir/traversal.h"
#include "ops/core/node_operands.h"
#include "rewrite/dead_code.h"
#include "simplify/freeing/walk.h"
#include "simplify/interface.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

bool is_called(const SizeChange& change, std::initializer_list<std::string_view> words) {
  const std::string name = lowercase(change.after.symbol_name().value_or(""));
  return std::ranges::any_of(words, [&](std::string_view word) {
    return word.size() == 1 ? name == word : name.find(word) != std::string::npos;
  });
}

// The size that is named like a batch, or else a first axis that is not named like something else.
const SizeChange* find_batch(const std::vector<SizeChange>& changes) {
  for (const SizeChange& change : changes) {
    if (is_called(change, {"batch", "b"})) return &change;
  }
  for (const SizeChange& change : changes) {
    if (change.axis == 0 &&
        !is_called(change, {"seq", "len", "time", "step", "height", "width", "t", "h", "w"}))
      return &change;
  }
  return nullptr;
}

std::vector<FreedSize> name_sizes(const std::vector<SizeChange>& changes) {
  const SizeChange* batch = find_batch(changes);
  std::vector<FreedSize> sizes;
  for (const SizeChange& change : changes) {
    const bool is_unnamed = batch != nullptr && !change.after.symbol_name();
    const bool input_has_batch = std::ranges::any_of(
        sizes, [&](const FreedSize& size) { return size.is_batch && size.change.input == change.input; });
    const bool is_alike = batch != nullptr && (change.after == batch->after ||
                                               (change.after.has_unknown() && batch->after.has_unknown()));
    const bool is_batch = is_alike && (!is_unnamed || (change.before == batch->before && !input_has_batch));
    const std::string made_up = is_batch ? "freed_batch" : fmt::format("freed_size_{}", sizes.size());
    sizes.push_back({change, change.after.symbol_name().value_or(made_up), is_batch});
    for (const FreedSize& other : sizes) {
      require(other.name != sizes.back().name || other.change.before == change.before,
              "{} gives the name {} to sizes that are {} and {}; use two names", Option::kShape,
              quote(other.name), other.change.before, change.before);
    }
  }
  return sizes;
}

// An input's default can be overridden at run time, so a shape given that way cannot be tracked.
void fix_integer_defaults(Model& model, std::vector<std::string>& notes) {
  Graph& graph = *model.graph;
  for (size_t position = graph.inputs().size(); model.inputs_override_initializers() && position-- > 0;) {
    const Value* input = graph.input(position);
    if (!input->is_used() || !input->initializer || input->initializer->tensor.dtype() != DType::kInt64)
      continue;
    notes.push_back(fmt::format("input {} became a constant with its default value", quote(input->name())));
    graph.remove_input(position);
  }
}

// Whether a Gather or GatherND has constant indices that read all of its data, in order. With fixed sizes,
// exporters write as_strided and the indexing of an attention mask that way.
bool reads_all_in_order(const Node& node) {
  if (!is_any_of(node, {"Gather", "GatherND"}) || node.input(1) == nullptr) return false;
  const std::optional<Ints> data = node.input(0)->fact.sizes();
  const std::optional<Tensor>& indices = node.input(1)->fact.constant;
  if (!data || !indices || node.input(0)->fact.constant || !node.output()->fact.sizes()) return false;
  const bool is_nd = node.is("GatherND");
  if (is_nd && NodeOperands(node).integer("batch_dims", 0) != 0) return false;
  const Ints limits =
      is_nd ? Ints(data->begin(), data->begin() + indices->dim(-1)) : Ints{(*data)[axis_of(node)]};
  const int64_t count = element_count(limits);
  if (count < 2 || element_count(*data) == 0 || indices->size() != count * std::ssize(limits)) return false;
  const Ints coordinates = indices->ints();
  for (int64_t position = 0; position < count; ++position) {
    int64_t rest = position;
    for (size_t axis = limits.size(); axis-- > 0; rest /= limits[axis]) {
      if (coordinates[position * limits.size() + axis] != rest % limits[axis]) return false;
    }
  }
  return true;
}

// A Reshape adapts to other sizes, and constant indices do not.
void replace_gathers_of_everything(Model& model) {
  if (!infer_facts(model).empty()) return;
  for_each_node(*model.graph, [&](Node& node) {
    if (reads_all_in_order(node))
      become(model, node, "Reshape", builder_before(model, node).ints(*node.output()->fact.sizes()));
  });
}

// Gives the inputs their free sizes, and returns the shapes that all values had before.
OldShapes free_inputs(Model& model, const std::vector<FreedSize>& sizes) {
  const std::vector<Problem> faults = infer_facts(model);
  if (!faults.empty()) throw Error(ErrorKind::kBadInput, faults);
  Graph& graph = *model.graph;
  OldShapes old;
  const auto remember = [&](const Value* value) {
    if (value != nullptr && value->fact.shape) old[value] = *value->fact.shape;
  };
  for_each_node(graph, [&](const Node& node) {
    std::ranges::for_each(node.outputs(), remember);
    for (const Graph* body : node.subgraphs()) std::ranges::for_each(body->inputs(), remember, &Port::value);
  });
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    Value* input = graph.input(position);
    remember(input);
    for (const FreedSize& size : sizes) {
      if (size.change.input != input->name()) continue;
      (*graph.input_declaration(position).type.shape)[size.change.axis] = {.name = size.name};
      (*input->fact.shape)[size.change.axis] = Dim::symbol(size.name);
    }
  }
  return old;
}

// Declared sizes that inference cannot confirm become unknown.
void renew(Type& type, const Fact& fact) {
  if (type.inner) {
    Type inner = *type.inner;
    inner.shape.reset();
    if (inner.kind == Kind::kTensor && type.kind != Kind::kMap)
      type.inner = std::make_shared<const Type>(inner);
  }
  if (!type.shape) return;
  type.shape = fact.type().shape.value_or(std::vector<DeclaredDim>(type.shape->size()));
}

void renew_declarations(Graph& graph) {
  for (size_t position = 0; graph.parent() != nullptr && position < graph.inputs().size(); ++position)
    renew(graph.input_declaration(position).type, graph.input(position)->fact);
  for (size_t position = 0; position < graph.outputs().size(); ++position)
    renew(graph.output_declaration(position).type, graph.output(position)->fact);
  graph.stray_declarations.clear();
  for (const Port& port : graph.inputs()) port.value->declared.reset();
  for (const Node& node : graph.nodes()) {
    for (Graph* body : node.subgraphs()) renew_declarations(*body);
    for (Value* output : node.outputs()) {
      if (output == nullptr || !output->declared) continue;
      Declaration declared = *output->declared;
      renew(declared.type, output->fact);
      output->declared = std::make_shared<const Declaration>(std::move(declared));
    }
  }
}

void settle(Model& model, const std::string& finding) {
  const std::vector<Problem> faults = infer_facts(model);
  if (!faults.empty()) {
    throw Error(
        ErrorKind::kUnsupported,
        std::vector<Problem>{{faults.front().where, finding + faults.front().what,
                              advise("keep the old sizes in {}", Option::kShape), Code::kCannotFreeSize}});
  }
  renew_declarations(*model.graph);
}

void note_interface(const std::vector<Type>& old_outputs, FreedModel& freed, const SizeChange& batch) {
  const Graph& graph = *freed.model.graph;
  for (const Value* input : graph.required_inputs()) {
    if (!freed.places.contains(input->name()))
      freed.notes.push_back(
          fmt::format("input {} has no batch, so all samples share it", quote(input->name())));
  }
  for (size_t position = 0; position < graph.outputs().size(); ++position) {
    const Value* output = graph.output(position);
    const auto place = freed.places.find(output->name());
    if (place != freed.places.end() && place->second.outer != 1) {
      freed.notes.push_back(fmt::format("axis {} of output {} goes through the samples {} times, not once",
                                        place->second.axis, quote(output->name()),
                                        place->second.outer.text()));
    }
    const auto& declared = old_outputs[position].shape;
    if (batch.before == 1 && declared && output->fact.rank() > std::ssize(*declared)) {
      freed.notes.push_back(fmt::format("output {} is now {}: it keeps the batch axis that was squeezed away",
                                        quote(output->name()), output->fact.text()));
    }
  }
}

}  // namespace

FreedModel free_sizes(Model inlined, const std::vector<SizeChange>& changes) {
  std::vector<Type> old_outputs;
  for (const Port& port : inlined.graph->outputs()) old_outputs.push_back(port.declared.type);
  FreedModel freed = {std::move(inlined), name_sizes(changes)};
  Model& model = freed.model;
  sort_nodes(*model.graph);
  erase_dead_code(*model.graph);
  fix_integer_defaults(model, freed.notes);
  replace_gathers_of_everything(model);
  std::vector<FreedSize> batches;
  std::vector<FreedSize> extents;
  for (const FreedSize& size : freed.sizes) {
    if (size.change.before == 0)
      unsupported("{} is empty, so nothing shows how it is used", quote(size.change.input));
    (size.is_batch ? batches : extents).push_back(size);
  }

  if (!batches.empty()) {
    const Model fixed = clone(model);
    follow_batch(freed, [&] {
      model = clone(fixed);
      return free_inputs(model, batches);
    });
  }
  if (!extents.empty()) {
    const OldShapes old = free_inputs(model, extents);
    std::ranges::move(follow_extents(model, old, extents), std::back_inserter(freed.notes));
    std::ranges::move(note_changed_meanings(model, old, extents), std::back_inserter(freed.notes));
  }
  if (!model.inputs_override_initializers()) remove_weights_from_inputs(model);
  erase_dead_code(*model.graph);
  add_weights_to_inputs_if_required(model);
  settle(model, "it needs the old sizes: ");
  if (!batches.empty()) note_interface(old_outputs, freed, batches.front().change);
  return freed;
}

Model at_sizes(const FreedModel& freed, const std::map<std::string, int64_t>& sizes) {
  Model model = clone(freed.model);
  const auto fix = [&](std::vector<DeclaredDim>& shape) {
    for (DeclaredDim& dim : shape) {
      if (dim.name && sizes.contains(*dim.name)) dim = {.size = sizes.at(*dim.name)};
    }
  };
  for (size_t position = 0; position < model.graph->inputs().size(); ++position) {
    if (auto& shape = model.graph->input_declaration(position).type.shape) fix(*shape);
  }
  for (Node& node : model.graph->nodes()) edit_declared_shapes(node, fix);
  settle(model, "it does not fit other sizes: ");
  return model;
}

}  // namespace nnferry::simplify
