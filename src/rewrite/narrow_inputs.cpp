#include "rewrite/narrow_inputs.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "analysis/inference.h"
#include "base/codes.h"
#include "base/options.h"
#include "base/text.h"
#include "rewrite/sizes/traced_sizes.h"
#include "symbolic/placeholder_names.h"

namespace nnferry {
namespace {

// The model's names of the sizes that have changed.
using ChangedNames = std::set<std::string>;

void narrow_shape(Type& type, const InputChoice& choice, ChangedNames& changed,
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
        const SizeChange change = {choice.name, static_cast<int64_t>(axis), *before.constant(), chosen[axis]};
        const auto is_same = [&](const SizeChange& listed) {
          return listed.input == change.input && listed.axis == change.axis;
        };
        if (std::ranges::none_of(changes, is_same)) changes.push_back(change);
        wanted[axis] = (*type.shape)[axis];
      }
      const std::optional<std::string> name = before.symbol_name();
      if (name && !chosen[axis].has_unknown()) changed.insert(*name);
    }
  }
  type.shape = wanted;
}

// A free size as inference had it before the choices, and what it has become.
struct Choice {
  Dim size;
  DeclaredDim chosen;
};

void note_choices(const Fact& before, const Type& now, std::vector<Choice>& choices) {
  if (!before.shape || !now.shape) return;
  for (size_t axis = 0; axis < now.shape->size(); ++axis) {
    const DeclaredDim& dim = (*now.shape)[axis];
    if (!(*before.shape)[axis].is_constant() && (dim.size || dim.name))
      choices.push_back({(*before.shape)[axis], dim});
  }
}

// A size takes over the user's choice for another only if the graph forces them equal. The same name is not
// enough.
void follow_choices(const Fact& before, const std::vector<Choice>& choices, Type& type) {
  if (!before.shape || !type.shape) return;
  for (size_t axis = 0; axis < type.shape->size(); ++axis) {
    const auto same = std::ranges::find(choices, (*before.shape)[axis], &Choice::size);
    if (same != choices.end()) (*type.shape)[axis] = same->chosen;
  }
}

void follow_forced_sizes(const std::vector<InputChoice>& matched, const std::vector<Fact>& facts,
                         const std::vector<Type*>& types) {
  std::vector<Choice> choices;
  for (size_t i = 0; i < matched.size(); ++i) {
    if (matched[i].shape) note_choices(facts[i], *types[i], choices);
  }
  for (size_t i = 0; i < matched.size(); ++i) {
    if (!matched[i].shape) follow_choices(facts[i], choices, *types[i]);
  }
}

struct InputAxis {
  size_t input;
  size_t axis;
};

// Whether inference rejects the model where the two sizes differ and neither is 1, as with a mask and its
// tokens. `types` are those of its inputs, and end as they began.
bool must_match(Model& model, const std::vector<Type*>& types, const std::vector<Type>& declared, InputAxis a,
                InputAxis b) {
  std::vector<Type> chosen;
  for (size_t i = 0; i < types.size(); ++i) chosen.push_back(std::exchange(*types[i], declared[i]));
  const auto faults_at = [&](int64_t first, int64_t second) {
    types[a.input]->shape.value()[a.axis] = {.size = first};
    types[b.input]->shape.value()[b.axis] = {.size = second};
    return infer_facts(model).size();
  };
  const bool differs = faults_at(64, 96) > faults_at(64, 64) && faults_at(96, 64) > faults_at(96, 96);
  for (size_t i = 0; i < types.size(); ++i) *types[i] = std::move(chosen[i]);
  return differs;
}

// A size of the same name also takes over a choice if its only other valid value is 1, by broadcasting.
void follow_broadcast_sizes(Model& model, const std::vector<InputChoice>& matched,
                            const std::vector<Type*>& types, const std::vector<Type>& declared) {
  constexpr int kMostTrials = 16;
  std::map<std::string, InputAxis> chosen;
  std::vector<InputAxis> open;
  for (size_t input = 0; input < types.size(); ++input) {
    for (size_t axis = 0; declared[input].shape && axis < declared[input].shape->size(); ++axis) {
      const std::string name = (*declared[input].shape)[axis].name.value_or("");
      if (is_placeholder_name(name)) continue;
      const DeclaredDim& now = types[input]->shape.value()[axis];
      if (matched[input].shape && now.name != name && (now.size || now.name))
        chosen.try_emplace(name, InputAxis{input, axis});
      if (!matched[input].shape && now.name == name) open.push_back({input, axis});
    }
  }
  int trials = 0;
  for (const InputAxis& follower : open) {
    const auto leader = chosen.find(declared[follower.input].shape.value()[follower.axis].name.value());
    if (leader == chosen.end() || ++trials > kMostTrials ||
        !must_match(model, types, declared, leader->second, follower))
      continue;
    types[follower.input]->shape.value()[follower.axis] =
        types[leader->second.input]->shape.value()[leader->second.axis];
  }
}

// A dynamic size with the same name as one that is to be freed is fixed at the old size until then.
void tie_to_changes(Type& type, const std::string& input, std::vector<SizeChange>& changes,
                    ChangedNames& changed) {
  for (int64_t axis = 0; type.shape && axis < std::ssize(*type.shape); ++axis) {
    DeclaredDim& dim = (*type.shape)[axis];
    const auto is_namesake = [&](const SizeChange& change) {
      return dim.name && change.after.symbol_name() == dim.name;
    };
    const auto namesake = std::ranges::find_if(changes, is_namesake);
    if (namesake == changes.end()) continue;
    const SizeChange tied = {input, axis, namesake->before, namesake->after};
    changes.push_back(tied);
    changed.insert(*dim.name);
    dim = {.size = tied.before};
  }
}

// What the user chose for a traced size, on its own input or else on another that has it.
std::optional<Dim> choice_for(const TracedSize& size, const std::vector<TracedSize>& traced,
                              const std::vector<InputChoice>& matched) {
  std::optional<Dim> chosen;
  for (const TracedSize& other : traced) {
    const std::optional<Shape>& shape = std::ranges::find(matched, other.input, &InputChoice::name)->shape;
    if (other.name != size.name || !shape || other.axis >= std::ssize(*shape)) continue;
    if (!chosen || &other == &size) chosen = (*shape)[other.axis];
  }
  return chosen;
}

// Declares the traced sizes that the user wants otherwise as the fixed sizes that they are. Returns their
// changes.
std::vector<SizeChange> fix_traced_sizes(const Model& model, const std::vector<InputChoice>& matched,
                                         const std::vector<Type*>& types) {
  if (std::ranges::none_of(matched, [](const InputChoice& choice) { return choice.shape.has_value(); }))
    return {};
  const std::vector<TracedSize> traced = find_traced_sizes(model, matched);
  std::vector<SizeChange> changes;
  for (const TracedSize& size : traced) {
    const std::optional<Dim> chosen = choice_for(size, traced, matched);
    if (!chosen || *chosen == size.size || (size.size == 0 && chosen->is_constant())) continue;
    Problem finding = {.where = size.where, .what = describe(size), .code = Code::kCannotFreeSize};
    if (size.size == 0) {
      finding.remedy = advise("give those numbers with {} first, and then free the result", Option::kShape);
      throw Error(ErrorKind::kUnsupported, std::vector<Problem>{finding});
    }
    const auto input = std::ranges::find(matched, size.input, &InputChoice::name) - matched.begin();
    types[input]->shape.value()[size.axis] = {.size = size.size};
    changes.push_back({size.input, size.axis, size.size, *chosen, finding});
  }
  return changes;
}

// Exporters reuse names for sizes that differ, so inner declarations follow inference and not the names.
void refine(Type& type, const Fact& fact, const ChangedNames& changed) {
  if (type.kind != Kind::kTensor) return;
  const std::optional<std::vector<DeclaredDim>> inferred = fact.type().shape;
  if (!type.shape) type.shape = inferred;
  if (!type.shape) return;
  const bool same_rank = inferred && inferred->size() == type.shape->size();
  for (size_t axis = 0; axis < type.shape->size(); ++axis) {
    DeclaredDim& dim = (*type.shape)[axis];
    const DeclaredDim known = same_rank ? (*inferred)[axis] : DeclaredDim{};
    if (known.size || changed.contains(dim.name.value_or(""))) dim = known;
  }
}

void refine_declarations(Graph& graph, const ChangedNames& changed) {
  for (size_t position = 0; position < graph.outputs().size(); ++position) {
    refine(graph.output_declaration(position).type, graph.output(position)->fact, changed);
  }
  for (const Node& node : graph.nodes()) {
    for (Value* output : node.outputs()) {
      if (output == nullptr || !output->declared) continue;
      Declaration declared = *output->declared;
      refine(declared.type, output->fact, changed);
      output->declared = std::make_shared<const Declaration>(std::move(declared));
    }
  }
}

}  // namespace

std::vector<SizeChange> narrow_inputs(Model& model, std::span<const InputChoice> choices, FixedSizes fixed) {
  Graph& graph = *model.graph;
  std::vector<std::string> names;
  std::vector<Type*> types;
  std::vector<Fact> facts;
  std::vector<Type> declared;
  // A choice can only carry over to another input.
  const bool may_follow = graph.required_inputs().size() > 1;
  if (may_follow) infer_facts(model);
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    if (graph.input(position)->has_initializer()) continue;
    names.push_back(graph.input(position)->name());
    types.push_back(&graph.input_declaration(position).type);
    facts.push_back(graph.input(position)->fact);
    declared.push_back(*types.back());
  }
  const std::vector<InputChoice> matched = match_choices(choices, names);
  ChangedNames changed;
  std::vector<SizeChange> changes;
  if (fixed == FixedSizes::kList) changes = fix_traced_sizes(model, matched, types);
  for (size_t i = 0; i < matched.size(); ++i) {
    try {
      if (matched[i].shape) narrow_shape(*types[i], matched[i], changed, changes);
      if (fixed == FixedSizes::kRefuse && !changes.empty()) {
        unsupported(
            "it is {0}, and here {2} cannot change the fixed size of axis {1}; `nnferry convert` to "
            ".onnx does that with the same {2}, and verifies it",
            to_string(*types[i]), changes.front().axis, Option::kShape);
      }
      if (matched[i].dtype.value_or(types[i]->dtype) != types[i]->dtype) {
        unsupported(
            "it is {}, and here {} cannot change the type of an ONNX input; `nnferry convert` does that",
            to_string(*types[i]), Option::kDtype);
      }
    } catch (const Error& error) {
      throw error.at("input " + quote(names[i]));
    }
  }
  if (may_follow) {
    follow_forced_sizes(matched, facts, types);
    follow_broadcast_sizes(model, matched, types, declared);
  }
  for (size_t i = 0; i < types.size(); ++i) tie_to_changes(*types[i], names[i], changes, changed);
  std::vector<Problem> problems = infer_facts(model);
  for (Problem& problem : problems) problem.remedy = advise("check the sizes in {}", Option::kShape);
  if (!problems.empty()) throw Error(ErrorKind::kBadInput, std::move(problems));
  refine_declarations(graph, changed);
  return changes;
}

}  // namespace nnferry
