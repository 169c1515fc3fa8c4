#include "rewrite/narrow_inputs.h"

#include <algorithm>
#include <map>

#include "analysis/inference.h"
#include "base/options.h"
#include "base/text.h"

namespace nnferry {
namespace {

// What each of the model's named sizes has become.
using Bindings = std::map<std::string, DeclaredDim>;

void narrow_shape(Type& type, const InputChoice& choice, Bindings& bindings,
                  std::vector<SizeChange>& changes) {
  const Shape& chosen = *choice.shape;
  require(type.kind == Kind::kTensor, "it is {}, which takes no {}", to_string(type), Option::kShape);
  std::vector<DeclaredDim> wanted = *Fact::tensor(type.dtype, chosen).type().shape;
  if (const std::optional<Shape> declared = Fact::declared(type).shape) {
    require(declared->size() == chosen.size(), "it is {}, but {} gives {}", to_string(type), Option::kShape,
            to_string(chosen));
    for (size_t axis = 0; axis < chosen.size(); ++axis) {
      const Dim& before = (*declared)[axis];
      if (before.is_constant() && before != chosen[axis]) {
        changes.push_back({choice.name, static_cast<int64_t>(axis), *before.constant(), chosen[axis]});
        wanted[axis] = (*type.shape)[axis];
      }
      const std::optional<std::string> name = before.symbol_name();
      if (name && !chosen[axis].has_unknown()) bindings.try_emplace(*name, wanted[axis]);
    }
  }
  type.shape = wanted;
}

void apply_bindings(Type& type, const Bindings& bindings) {
  if (!type.shape) return;
  for (DeclaredDim& dim : *type.shape) {
    if (const auto bound = bindings.find(dim.name.value_or("")); bound != bindings.end()) dim = bound->second;
  }
}

// A free size that shares its name with one that is to be freed has the old size until then.
void tie_to_changes(Type& type, const std::string& input, std::vector<SizeChange>& changes,
                    Bindings& bindings) {
  for (int64_t axis = 0; type.shape && axis < std::ssize(*type.shape); ++axis) {
    DeclaredDim& dim = (*type.shape)[axis];
    const auto is_namesake = [&](const SizeChange& change) {
      return dim.name && change.after.symbol_name() == dim.name;
    };
    const auto namesake = std::ranges::find_if(changes, is_namesake);
    if (namesake == changes.end()) continue;
    const SizeChange tied = {input, axis, namesake->before, namesake->after};
    changes.push_back(tied);
    bindings[*dim.name] = {.size = tied.before};
    dim = {.size = tied.before};
  }
}

// Exporters reuse names for sizes that differ, so inner declarations follow inference and not the bindings.
void refine(Type& type, const Fact& fact, const Bindings& bindings) {
  if (type.kind != Kind::kTensor) return;
  const std::optional<std::vector<DeclaredDim>> inferred = fact.type().shape;
  if (!type.shape) type.shape = inferred;
  if (!type.shape) return;
  const bool same_rank = inferred && inferred->size() == type.shape->size();
  for (size_t axis = 0; axis < type.shape->size(); ++axis) {
    DeclaredDim& dim = (*type.shape)[axis];
    const DeclaredDim known = same_rank ? (*inferred)[axis] : DeclaredDim{};
    if (known.size || bindings.contains(dim.name.value_or(""))) dim = known;
  }
}

void refine_declarations(Graph& graph, const Bindings& bindings) {
  for (size_t position = 0; position < graph.outputs().size(); ++position) {
    refine(graph.output_declaration(position).type, graph.output(position)->fact, bindings);
  }
  for (const Node& node : graph.nodes()) {
    for (Value* output : node.outputs()) {
      if (output == nullptr || !output->declared) continue;
      Declaration declared = *output->declared;
      refine(declared.type, output->fact, bindings);
      output->declared = std::make_shared<const Declaration>(std::move(declared));
    }
  }
}

}  // namespace

std::vector<SizeChange> narrow_inputs(Model& model, std::span<const InputChoice> choices, FixedSizes fixed) {
  Graph& graph = *model.graph;
  std::vector<std::string> names;
  std::vector<Type*> types;
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    if (graph.input(position)->has_initializer()) continue;
    names.push_back(graph.input(position)->name());
    types.push_back(&graph.input_declaration(position).type);
  }
  const std::vector<InputChoice> matched = match_choices(choices, names);
  Bindings bindings;
  std::vector<SizeChange> changes;
  for (size_t i = 0; i < matched.size(); ++i) {
    try {
      if (matched[i].shape) narrow_shape(*types[i], matched[i], bindings, changes);
      if (fixed == FixedSizes::kRefuse && !changes.empty()) {
        unsupported(
            "it is {0}, and here {2} cannot change the fixed size of axis {1}; `nnferry convert` to "
            ".onnx does that with the same {2}, and verifies it",
            to_string(*types[i]), changes.front().axis, Option::kShape);
      }
      if (matched[i].dtype.value_or(types[i]->dtype) != types[i]->dtype) {
        unsupported("it is {}, and {} cannot change the type of an ONNX input", to_string(*types[i]),
                    Option::kDtype);
      }
    } catch (const Error& error) {
      throw error.at("input " + quote(names[i]));
    }
  }
  for (size_t i = 0; i < matched.size(); ++i) {
    if (!matched[i].shape) apply_bindings(*types[i], bindings);
  }
  for (size_t i = 0; i < types.size(); ++i) tie_to_changes(*types[i], names[i], changes, bindings);
  std::vector<Problem> problems = infer_facts(model);
  for (Problem& problem : problems) problem.remedy = advise("check the sizes in {}", Option::kShape);
  if (!problems.empty()) throw Error(ErrorKind::kBadInput, std::move(problems));
  refine_declarations(graph, bindings);
  return changes;
}

}  // namespace nnferry
