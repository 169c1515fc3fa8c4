#include "rewrite/patch.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "ir/traversal.h"
#include "rewrite/dead_code.h"

namespace nnferry {
namespace {

void require_equivalent(const Value& original, const Value* replacement) {
  require(replacement != nullptr, "the replacement lacks output {}", quote(original.name()));
  const Fact& before = original.fact;
  const Fact& after = replacement->fact;
  const bool types_known = before.dtype != DType::kUnknown && after.dtype != DType::kUnknown;
  require(!types_known || before.dtype == after.dtype, "the replacement would turn {} into {}", before.text(),
          after.text());
  if (before.shape && after.shape)
    unify(*before.shape, *after.shape, "the shapes before and after replacement");
}

// Only a model for training is searched, or every patch would cost a pass over the graph.
std::set<std::string> names_to_keep(const Model& model, const Graph& graph) {
  if (!imported_opset(model.opsets, "ai.onnx.preview.training")) return {};
  return names_in_gradients(graph.root());
}

}  // namespace

Patch::Patch(const Model& model, Node& node, int opset)
    : Builder(model, node.graph(), opset, &node), node_(node) {
  const Value* first_output = node.output(0);
  set_scope(node.name.empty() && first_output != nullptr ? first_output->name() : node.name);
}

Patch::~Patch() {
  if (!applied_) erase_made();
}

void Patch::erase_made() {
  for (auto made = made_nodes_.rbegin(); made != made_nodes_.rend(); ++made) graph().erase(**made);
  for (Value* made : made_initializers_) drop_initializer(*made);
  // A node made here may have taken over the subgraphs.
  for (const Attribute& attribute : node_.attributes()) {
    if (!attribute.graphs.empty()) node_.set_attribute(attribute);
  }
}

bool Patch::was_made_here(const Value* value) const {
  return std::ranges::find(made_nodes_, value->producer()) != made_nodes_.end();
}

std::vector<Node*> Patch::replace_with(Values replacements) {
  // Everything that can fail comes before the first change to the graph.
  replacements.resize(node_.outputs().size());
  const std::set<std::string> kept = names_to_keep(model(), graph());
  std::vector<bool> takes_name(replacements.size());
  std::unordered_set<const Value*> replacing;
  for (size_t position = 0; position < replacements.size(); ++position) {
    const Value* original = node_.output(position);
    Value*& replacement = replacements[position];
    const bool is_repeat = !replacing.insert(replacement).second;
    if (original == nullptr) continue;
    const bool keeps_name = original->is_output() || kept.contains(original->name());
    if (replacement == nullptr && !original->is_used() && !keeps_name) continue;
    require_equivalent(*original, replacement);
    takes_name[position] = was_made_here(replacement) && !is_repeat;
    if (keeps_name && !takes_name[position]) {
      replacement = op("Identity", {replacement});
      replacing.insert(replacement);
      takes_name[position] = true;
    }
  }

  applied_ = true;
  Values maybe_unused = dependencies_of(node_);
  maybe_unused.insert(maybe_unused.end(), made_initializers_.begin(), made_initializers_.end());
  for (const Node* made : made_nodes_) {
    // What replaces an unused output stays, as the node itself did.
    const auto is_replacement = [&](Value* output) { return replacing.contains(output); };
    if (std::ranges::none_of(made->outputs(), is_replacement)) maybe_unused.push_back(made->output(0));
  }
  for (size_t position = 0; position < replacements.size(); ++position) {
    Value* original = node_.output(position);
    Value* replacement = replacements[position];
    if (original == nullptr || replacement == nullptr) continue;
    original->replace_uses_with(replacement);
    if (!takes_name[position]) continue;
    replacement->rename(original->name());
    replacement->declared = original->declared;
    // Keep the original's symbols, since the facts of later values refer to them.
    if (original->fact.shape && !replacement->fact.constant) replacement->fact = original->fact;
  }
  graph().erase(node_);
  erase_if_unused(std::move(maybe_unused), kept);
  std::erase_if(made_nodes_, [](const Node* made) { return made->erased(); });
  return made_nodes_;
}

}  // namespace nnferry
