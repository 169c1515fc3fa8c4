#include "rewrite/sizes/size_demands.h"

#include <algorithm>
#include <functional>
#include <set>
#include <string>

#include "analysis/inference.h"
#include "ir/op_types.h"
#include "ir/traversal.h"
#include "ops/traits/query.h"
#include "symbolic/equalities.h"

namespace nnferry {
namespace {

bool involves(const Dim& size, const std::string& name) {
  return std::ranges::count(size.symbols(), name) > 0;
}

const Shape* known_shape(const Value* value) {
  return value != nullptr && value->fact.shape ? &*value->fact.shape : nullptr;
}

// Whether every `stride`-th element of a constant, from the first on, is 0.
bool has_zeros(const Value* value, size_t stride) {
  if (value == nullptr || !value->fact.constant || !is_integer(value->fact.dtype)) return false;
  const Ints numbers = value->fact.constant->ints();
  for (size_t i = 0; i < numbers.size(); i += stride) {
    if (numbers[i] != 0) return false;
  }
  return !numbers.empty();
}

// In x[arange(batch), positions], a trace of one sample turns the arange into 0. It is then the first
// coordinate of a GatherND, or is added to the positions for a Gather from the flattened rows.
bool reads_only_first_sample(const Node& node) {
  const Shape* indices = known_shape(node.input(1));
  if (indices == nullptr || indices->empty()) return false;
  if (node.is("GatherND")) {
    const Attribute* batch_dims = node.attribute("batch_dims");
    const int64_t depth = indices->back().constant().value_or(0);
    return (batch_dims == nullptr || batch_dims->ints == Ints{0}) && indices->size() > 1 && depth > 1 &&
           indices->front() == 1 && has_zeros(node.input(1), depth);
  }
  const Node* sum = node.input(1)->producer();
  const Attribute* axis = node.attribute("axis");
  const auto is_start = [](const Value* term) { return has_zeros(term, 1) && term->fact.rank() > 0; };
  return (axis == nullptr || axis->ints == Ints{0}) && sum != nullptr && sum->is("Add") &&
         std::ranges::any_of(sum->inputs(), is_start);
}

class DemandList {
 public:
  explicit DemandList(const Model& model) : model_(model) {}

  void add_node(Node& node) {
    const Shape* data = known_shape(node.input(0));
    const Shape* result = known_shape(node.output());
    if (data == nullptr || result == nullptr || !node.subgraphs().empty()) return;
    if (node.is("Reshape")) {
      add_reshape(node, *data, *result);
    } else if (node.is("Squeeze")) {
      add({product(*data), product(*result), SizeDemand::kEqual, &node});
    } else if (node.is("Resize")) {
      add_resize(node, *data, *result);
    } else if (node.is("Expand") || has_class(node, OpClass::kBroadcasting)) {
      add_broadcasts(node, *result);
    } else if (is_any_of(node, {"Concat", "Split", "MatMul", "Gemm"}) ||
               has_class(node, OpClass::kRecurrent)) {
      add_equalities(node);
    } else if (is_any_of(node, {"Attention", "GridSample", "ScatterND"})) {
      add_equal_batches(node);
    }
    if (is_any_of(node, {"Gather", "GatherND"}) && reads_only_first_sample(node)) add_one_sample(node, *data);
  }

  // A Reshape to [1,-1] never fails, but joins the samples. Only the output's declaration shows that.
  void add_output(const Port& port) {
    const Shape* shape = known_shape(port.value);
    const auto& declared = port.declared.type.shape;
    const Node* node = port.value->producer();
    if (node == nullptr || shape == nullptr || !declared || declared->size() != shape->size()) return;
    for (size_t axis = 1; axis < shape->size() && shape->front().is_constant(); ++axis) {
      const Dim& size = (*shape)[axis];
      for (const std::string& name : size.symbols()) {
        const bool was_first = declared->front().name == name || (*declared)[axis].size;
        if (was_first && !size.symbol_name() && is_first_input_size(name))
          add({Dim::symbol(name), shape->front(), SizeDemand::kEqual, node});
      }
    }
  }

  std::vector<SizeDemand> demands;

 private:
  void add(const SizeDemand& demand) {
    if (demand.a == demand.b || demand.a.has_unknown() || demand.b.has_unknown()) return;
    if (demand.a.is_constant() && demand.b.is_constant()) return;
    if (seen_.insert({demand.a.text(), demand.b.text()}).second) demands.push_back(demand);
  }

  bool is_first_input_size(const std::string& name) const {
    return std::ranges::any_of(model_.graph->inputs(), [&](const Port& port) {
      const auto& shape = port.declared.type.shape;
      return shape && shape->size() > 1 && shape->front().name == name;
    });
  }

  void add_reshape(const Node& node, const Shape& data, const Shape& result) {
    const Shape target =
        node.input(1) != nullptr ? node.input(1)->fact.elements().value_or(Shape{}) : Shape{};
    if (std::ranges::count(target, Dim(-1)) > 0) return;
    add_last_axes(node, data, result);
    add({product(data), product(result), SizeDemand::kCount, &node});
  }

  // [N,4,H,W] to [1,2,2,5,6] tells H and W, and not only their product.
  void add_last_axes(const Node& node, const Shape& data, const Shape& result) {
    if (data.size() < 2 || !constant_sizes(result)) return;
    const auto first_free = std::find_if_not(data.begin() + 1, data.end(), std::mem_fn(&Dim::is_constant));
    const int64_t count = data.end() - first_free;
    const int64_t leading = std::ssize(result) - count;
    const Dim samples = data.front().is_constant() ? data.front() : 1;
    if (leading < 0 ||
        samples * product({data.begin() + 1, first_free}) != product(part_of(result, 0, leading)))
      return;
    const Shape last = part_of(result, leading, leading + count);
    const auto may_be = [](const Dim& size, const Dim& number) {
      return size.is_constant() ? size == number : number != 1;
    };
    if (!std::equal(first_free, data.end(), last.begin(), may_be)) return;
    for (int64_t i = 0; i < count; ++i) add({first_free[i], last[i], SizeDemand::kEqual, &node});
  }

  // A Resize takes any size. But it does not mean to resample the batch, nor to give a fixed size where the
  // output is declared to follow the input.
  void add_resize(const Node& node, const Shape& data, const Shape& result) {
    if (data.size() != result.size() || data.size() < 3) return;
    if (result.front().is_constant() && (data.size() > 3 || result.front() == 1))
      add({data.front(), result.front(), SizeDemand::kEqual, &node});
    for (const Port& port : model_.graph->outputs()) {
      const Shape* shape = known_shape(port.value);
      const auto& declared = port.declared.type.shape;
      if (shape == nullptr || !declared || declared->size() != data.size() || shape->size() != data.size())
        continue;
      for (size_t axis = 1; axis < data.size(); ++axis) {
        const std::string name = (*declared)[axis].name.value_or("");
        if (result[axis].is_constant() && (*shape)[axis] == result[axis] && involves(data[axis], name))
          add({Dim::symbol(name), result[axis], SizeDemand::kEqual, &node});
      }
    }
  }

  void add_broadcasts(const Node& node, const Shape& result) {
    if (node.attribute("axis") != nullptr) return;
    std::vector<Shape> shapes;
    for (const Value* input : node.inputs()) {
      const bool is_target = node.is("Expand") && !shapes.empty();
      if (input == nullptr) continue;
      shapes.push_back((is_target ? input->fact.elements() : input->fact.shape).value_or(Shape{}));
    }
    for (size_t from_end = 1; from_end <= result.size(); ++from_end) {
      std::vector<Dim> sizes;
      for (const Shape& shape : shapes) {
        if (shape.size() >= from_end && shape[shape.size() - from_end] != 1)
          sizes.push_back(shape[shape.size() - from_end]);
      }
      for (size_t i = 1; i < sizes.size(); ++i) add({sizes[0], sizes[i], SizeDemand::kBroadcast, &node});
    }
  }

  void add_one_sample(const Node& node, const Shape& data) {
    if (data.empty() || (node.is("Gather") && data.front().symbol_name())) return;
    for (const std::string& name : data.front().symbols()) {
      if (is_first_input_size(name)) add({Dim::symbol(name), 1, SizeDemand::kEqual, &node});
    }
  }

  // The pairs of sizes that the node's inference takes to be equal.
  std::vector<std::pair<Dim, Dim>> equal_sizes(Node& node) const {
    const auto is_fixed = [](const Value* input) { return input == nullptr || input->fact.sizes(); };
    if (std::ranges::all_of(node.inputs(), is_fixed)) return {};
    const EqualityLog log;
    infer_facts(model_, node);
    return {log.pairs().begin(), log.pairs().end()};
  }

  void add_equal_batches(Node& node) {
    const auto is_batch = [&](const Dim& size) {
      return size.symbol_name() && is_first_input_size(*size.symbol_name());
    };
    for (const auto& [a, b] : equal_sizes(node)) {
      if (is_batch(a) || is_batch(b)) add({a, b, SizeDemand::kEqual, &node});
    }
  }

  void add_equalities(Node& node) {
    const bool is_product = is_any_of(node, {"MatMul", "Gemm"});
    for (const auto& [a, b] : equal_sizes(node)) {
      // Weights fix the number of features by design, however the input is declared.
      const bool is_feature_count = !node.is("Concat") && (a.symbol_name() || b.symbol_name());
      if (!is_feature_count || (has_class(node, OpClass::kRecurrent) && (a == 1 || b == 1)))
        add({a, b, is_product ? SizeDemand::kCount : SizeDemand::kEqual, &node});
    }
  }

  const Model& model_;
  std::set<std::pair<std::string, std::string>> seen_;
};

}  // namespace

std::vector<SizeDemand> size_demands(const Model& model) {
  DemandList list(model);
  for (Node* node : sorted_nodes(*model.graph)) list.add_node(*node);
  for (const Port& port : model.graph->outputs()) list.add_output(port);
  return std::move(list.demands);
}

}  // namespace nnferry
