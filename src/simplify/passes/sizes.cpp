// Deduplicates shape computations: each dynamic size is computed once, from the earliest Shape node that has
// it.
#include <algorithm>
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "rewrite/dead_code.h"
#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

// All unnamed sizes print alike and so share a key. This bounds the search among them.
constexpr size_t kMaxCandidates = 64;

class ValueIndex {
 public:
  void add(const std::string& key, Value* value) {
    std::deque<Value*>& values = values_[key];
    if (values.size() == kMaxCandidates) values.pop_front();
    values.push_back(value);
  }

  // The earliest that is still in the graph, or null.
  template <class Fits>
  Value* find(const std::string& key, Fits fits) {
    for (Value* value : values_[key]) {
      if (value->producer() != nullptr && !value->producer()->erased() && fits(*value)) return value;
    }
    return nullptr;
  }

 private:
  std::unordered_map<std::string, std::deque<Value*>> values_;
};

// Where each of the sizes lies among the elements of `source`.
std::optional<Ints> positions_in(const Value& source, const std::vector<Dim>& sizes) {
  const std::vector<Dim>& held = *source.fact.symbolic;
  Ints positions;
  for (const Dim& size : sizes) {
    const auto found = std::ranges::find(held, size);
    if (found == held.end()) return std::nullopt;
    positions.push_back(found - held.begin());
  }
  return positions;
}

class SizeReader {
 public:
  SizeReader(const Model& model, Graph& graph) : model_(model), graph_(graph) {}

  bool whole_graph() {
    const Values offered = offer_input_shapes();
    bool changed = false;
    for (Node& node : graph_.nodes()) {
      if (node.outputs().size() != 1 || node.output() == nullptr || !node.output()->fact.symbolic) continue;
      if (node.schema == nullptr || !node.subgraphs().empty()) continue;
      Value* value = node.output();
      const bool stays = value->is_output() || !value->is_used();
      Value* result = stays ? value : read_earlier(node);
      changed |= result != value;
      remember(result);
    }
    erase_if_unused(offered, {});
    return changed;
  }

 private:
  // Inserts a Shape node for each input with a dynamic size at the start of the graph. Returns the new
  // values.
  Values offer_input_shapes() {
    const auto reads_sizes = [](const Node& node) { return node.is("Shape"); };
    bool is_wanted = false;
    for (const Node& node : graph_.nodes()) is_wanted |= reads_sizes(node);
    if (!is_wanted) return {};

    Values offered;
    const Values inputs = graph_.required_inputs();
    for (auto input = inputs.rbegin(); input != inputs.rend(); ++input) {
      const Fact& fact = (*input)->fact;
      if (fact.kind != Kind::kTensor || !fact.shape || fact.sizes()) continue;
      Node* first = &*graph_.nodes();
      const auto whole = std::ranges::find_if((*input)->uses(), [&](const Use& use) {
        return reads_sizes(*use.node) && &use.node->graph() == &graph_ && use.node->output() != nullptr &&
               use.node->output()->fact.symbolic == fact.shape;
      });
      if (whole != (*input)->uses().end()) {
        if (whole->node != first) graph_.move_node(*whole->node, first);
        continue;
      }
      try {
        Builder front(model_, graph_, opset_of(model_), first);
        front.set_scope((*input)->name());
        offered.push_back(front.op("Shape", {*input}));
      } catch (const Error&) {
        continue;  // this opset's Shape does not take the type
      }
    }
    return offered;
  }

  void remember(Value* value) {
    if (!value->fact.symbolic) return;
    by_contents_.add(to_string(*value->fact.symbolic), value);
    if (!value->producer()->is("Shape")) return;
    for (const Dim& size : *value->fact.symbolic) {
      if (!size.is_constant()) shapes_by_size_.add(size.text(), value);
    }
  }

  // Replaces the node's output by an earlier equal value, if there is one. Returns the value to use from now
  // on.
  Value* read_earlier(Node& node) {
    const Fact fact = node.output()->fact;
    const std::vector<Dim>& sizes = *fact.symbolic;
    const Options no_growth = {.max_growth = 0};
    Edit edit(model_, node, no_growth);
    Value* result = by_contents_.find(to_string(sizes), [&](const Value& other) {
      return other.fact.dtype == fact.dtype && other.fact.shape == fact.shape && other.fact.symbolic == sizes;
    });
    if (result == nullptr && fact.dtype == DType::kInt64) result = gather_from_shape(edit, fact);
    if (result == nullptr) return node.output();
    edit.replace_with({result});
    return result;
  }

  Value* gather_from_shape(Edit& edit, const Fact& fact) {
    const std::vector<Dim>& sizes = *fact.symbolic;
    const auto free_size = std::ranges::find_if_not(sizes, &Dim::is_constant);
    if (free_size == sizes.end()) return nullptr;
    Value* source = shapes_by_size_.find(
        free_size->text(), [&](const Value& shape) { return positions_in(shape, sizes).has_value(); });
    if (source == nullptr || edit.node().input(0) == source) return nullptr;
    // A Shape node is replaced only if that removes a use of an intermediate value, and adds no second node.
    if (edit.node().is("Shape") && (edit.node().input(0)->is_input() || !source->is_used())) return nullptr;
    return edit.op("Gather",
                   {source, edit.constant(Tensor::of(*fact.sizes(), *positions_in(*source, sizes)))});
  }

  const Model& model_;
  Graph& graph_;
  ValueIndex by_contents_;
  ValueIndex shapes_by_size_;
};

bool read_sizes_early(const Model& model, Graph& graph, const Options& /*options*/) {
  return !may_refer_by_name(model) && SizeReader(model, graph).whole_graph();
}

// From opset 15 on, Shape itself can select a range of axes.
void narrow_shape(Edit& edit) {
  const Node& node = edit.node();
  const Node* shape = sole_producer_of(node.input(0), "Shape");
  if (shape == nullptr || edit.opset() < 15 || !(node.is("Gather") || node.is("Slice"))) return;
  if (node.output() == nullptr || !node.output()->fact.symbolic || node.output()->fact.rank() != 1) return;
  const Shape& all = Builder::shape(shape->input(0));
  const std::vector<Dim>& run = *node.output()->fact.symbolic;
  const int64_t start = std::search(all.begin(), all.end(), run.begin(), run.end()) - all.begin();
  const int64_t end = start + std::ssize(run);
  if (end > std::ssize(all)) return;
  edit.replace_with({edit.op("Shape", {shape->input(0)}, {{"start", start}, {"end", end}})});
}

}  // namespace

Pass sizes_pass() {
  return {.name = "sizes",
          .summary = "Reads each dynamic dimension only once, from the earliest value that has it",
          .rule = narrow_shape,
          .whole_graph = read_sizes_early};
}

}  // namespace nnferry::simplify
