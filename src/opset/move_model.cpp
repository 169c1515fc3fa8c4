#include "opset/move_model.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "analysis/inference.h"
#include "base/error.h"
#include "base/text.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "opset/allowzero.h"
#include "opset/deduplicate.h"
#include "opset/ir_version.h"
#include "opset/legalize/legalize.h"
#include "opset/move_nodes.h"
#include "rewrite/inline_functions.h"

namespace nnferry::opset {
namespace {

// Rewrites the opset imports: each domain appears once, and the default domain has the target's version. A
// domain that the target excludes is dropped if no node uses it any more. A domain that is used but was not
// imported is added.
void write_imports(OpsetImports& imports, const Graph& graph, const Target& target) {
  std::set<std::string, std::less<>> used;
  for_each_node(graph, [&](const Node& node) {
    used.insert(node.domain);
    if (node.schema != nullptr && !imported_opset(imports, node.domain))
      set_opset(imports, node.domain, newest_opset(node.domain));
  });
  set_opset(imports, "", target.opset);
  OpsetImports distinct;
  for (OpsetImport entry : imports) {
    const bool is_lacking = target.profile && !canonical_domain(entry.domain).empty() &&
                            !target.profile->opsets.contains(entry.domain);
    const bool ruled_out =
        (is_lacking || target.without.contains(entry.domain)) && !used.contains(entry.domain);
    if (ruled_out || imported_opset(distinct, entry.domain)) continue;
    entry.version = *imported_opset(imports, entry.domain);
    distinct.push_back(std::move(entry));
  }
  imports = std::move(distinct);
}

void infer_or_fail(Model& model) {
  std::vector<Problem> faults = infer_facts(model);
  if (!faults.empty()) throw Error(ErrorKind::kBadInput, std::move(faults));
}

// Some exporters declare vectors as scalars. The checker would reject the result for that, so such
// declarations are dropped.
void drop_declarations_of_wrong_rank(const Graph& graph) {
  for_each_node(graph, [](const Node& node) {
    for (Value* value : node.outputs()) {
      if (value == nullptr || !value->declared || !value->fact.shape) continue;
      const auto& declared = value->declared->type.shape;
      if (declared && declared->size() != value->fact.shape->size()) value->declared.reset();
    }
  });
}

// ONNX Runtime must know the ranks of a Scan body's outputs, and infers fewer of them at old opsets.
void declare_scan_outputs(const Node& node) {
  if (!node.is("Scan")) return;
  for (Graph* body : node.subgraphs()) {
    for (size_t position = 0; position < body->outputs().size(); ++position) {
      Type& declared = body->output_declaration(position).type;
      const Fact& fact = body->output(position)->fact;
      if (!declared.shape && fact.shape && fact.dtype != DType::kUnknown) declared = fact.type();
    }
  }
}

Assumptions move_graph(const Model& model, Graph& graph, OpsetImports& imports, const Target& target) {
  const Deduplicator deduplicator(graph);
  std::vector<Problem> blockers = move_nodes(model, graph, target);
  if (!blockers.empty()) throw Error(ErrorKind::kUnsupported, std::move(blockers));
  const Assumptions assumed = target.profile ? legalize(model, graph, target) : Assumptions{};
  deduplicator.run();
  if (target.opset < imported_opset(imports).value_or(0)) for_each_node(graph, declare_scan_outputs);
  write_imports(imports, graph, target);
  return assumed;
}

Moved move_in_place(Model model, const Target& target) {
  sort_nodes(*model.graph);
  infer_or_fail(model);
  drop_declarations_of_wrong_rank(*model.graph);
  for (const Function& function : model.functions) sort_nodes(*function.body);
  infer_function_bodies(model);
  for (Function& function : model.functions) move_graph(model, *function.body, function.opsets, target);
  std::vector<std::string> notes;
  for (const Assumption assumption : move_graph(model, *model.graph, model.opsets, target))
    notes.push_back(note_on(assumption, *target.profile));
  lower_ir_version(model);
  return {std::move(model), std::move(notes)};
}

// Nullopt if the functions must be inlined, for example because a body can only be converted with the types
// and shapes of each call.
std::optional<Moved> move_keeping_functions(const Model& original, const Target& target) {
  const auto has_graph_default = [](const Function& function) {
    return std::ranges::count(function.attribute_defaults, AttributeType::kGraph, &Attribute::type) > 0;
  };
  if (ir_version_for(target.opset) < kFirstIrVersionWithFunctions ||
      std::ranges::any_of(original.functions, has_graph_default))
    return std::nullopt;
  try {
    Moved moved = move_in_place(clone(original), target);
    if (!find_all_faults(moved.model).empty()) return std::nullopt;
    return moved;
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool calls_excluded_function(const Model& model, const Target& target) {
  bool found = false;
  for_each_node(model, [&](const Node& node) {
    found |= node.schema == nullptr && target.excludes(node) && model.find_function(node) != nullptr;
  });
  return found;
}

Moved move_with_functions(const Model& original, const Target& target) {
  if (original.functions.empty()) return move_in_place(clone(original), target);
  // A profile judges nodes by their types and shapes, which a function's body lacks.
  const bool must_inline = target.profile || calls_excluded_function(original, target);
  if (!must_inline) {
    if (std::optional<Moved> moved = move_keeping_functions(original, target)) return std::move(*moved);
  }

  Model inlined = clone(original);
  inline_functions(inlined);
  Moved moved = move_in_place(std::move(inlined), target);
  const std::string why =
      must_inline ? "" : fmt::format(", which opset {} cannot hold as such", target.opset);
  moved.notes.push_back("inlined " + counted(std::ssize(original.functions), "local function") + why);
  return moved;
}

}  // namespace

Moved move_model(const Model& original, const Target& target) {
  if (const int64_t own = imported_opset(original.opsets).value_or(0); own > newest_opset())
    unsupported("the model's opset {} is newer than {}, the newest that nnferry knows", own, newest_opset());
  Moved moved = move_with_functions(original, target);
  const int64_t limited = count_reshapes_to_one_empty_axis(*moved.model.graph) -
                          count_reshapes_to_one_empty_axis(*original.graph);
  if (limited > 0) {
    moved.notes.push_back(
        fmt::format("{} will fail if two of the sizes asked for are 0 at once; opset 14 has no such limit",
                    counted(limited, "Reshape node")));
  }
  return moved;
}

bool can_move(const Model& original, const Target& target) {
  try {
    move_model(original, target);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void inline_at_own_opset(Model& model) {
  if (model.functions.empty()) return;
  inline_functions(model);
  const Target own = {static_cast<int>(
      std::min<int64_t>(imported_opset(model.opsets).value_or(newest_opset()), newest_opset()))};
  bool has_other_versions = false;
  for_each_node(*model.graph, [&](const Node& node) {
    const bool is_standard = node.schema != nullptr && node.schema->domain.empty();
    has_other_versions |= is_standard && node.schema != find_schema("", node.op_type, own.opset);
  });
  if (has_other_versions) model = move_model(model, own).model;
}

std::optional<int> nearest_possible_opset(const Model& original, Target target) {
  const int wanted = target.opset;
  const auto works_at = [&](int opset) {
    target.opset = opset;
    return opset != wanted && can_move(original, target);
  };
  const int own = static_cast<int>(
      std::clamp<int64_t>(imported_opset(original.opsets).value_or(wanted), kOldestTarget, newest_opset()));
  for (int working : {own, newest_opset(), kOldestTarget}) {
    if (!works_at(working)) continue;
    // Each trial converts the whole model, so bisect. This assumes that a model that can reach an opset can
    // also reach those on the way to it.
    for (int failing = wanted; std::abs(working - failing) > 1;) {
      const int middle = (working + failing) / 2;
      (works_at(middle) ? working : failing) = middle;
    }
    return working;
  }
  return std::nullopt;
}

}  // namespace nnferry::opset
