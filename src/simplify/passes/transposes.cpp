// Merges and cancels Transposes, also across element-wise operators.
#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ops/tensor/movement.h"
#include "ops/traits/query.h"
#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

constexpr size_t kMaxCrossedNodes = 24;

// The one order that does what `first` and then `second` do.
Ints composed(const Ints& first, const Ints& second) {
  require(first.size() == second.size(), "the ranks differ");
  Ints order;
  for (const int64_t axis : second) order.push_back(first[axis]);
  return order;
}

// A random operator would draw other numbers for the same elements.
bool commutes_with_transpose(const Node& node) {
  return is_standard(node, OpClass::kElementwise) && !traits_of(node).random;
}

// The element-wise nodes before a Transpose. It cancels if each of their inputs is constant or comes from the
// inverse Transpose.
class Region {
 public:
  explicit Region(Edit& edit) : edit_(edit), order_(permutation_of(edit.node())) {}

  bool cancels() {
    return collect(edit_.node().input(0)) && meets_inverse_ &&
           std::ranges::all_of(nodes_, [&](const Node* node) { return stays_inside(node->output()); });
  }

  // The value as the Transpose would give it.
  Value* transposed(Value* value) {
    if (is_uniform(value)) return value;
    if (const auto entry = rebuilt_.find(value); entry != rebuilt_.end()) return entry->second;
    if (value->fact.constant) return rebuilt_[value] = edit_.constant(transposed(*value->fact.constant));
    const Node& node = *value->producer();
    if (node.is("Transpose")) return node.input(0);
    Values inputs;
    for (Value* input : node.inputs()) inputs.push_back(transposed(input));
    return rebuilt_[value] = edit_.op(node.op_type, inputs, node.attributes());
  }

 private:
  static bool is_uniform(const Value* value) {
    if (value == nullptr) return true;
    const std::optional<Ints> sizes = value->fact.sizes();
    return sizes && element_count(*sizes) == 1;
  }

  bool collect(const Value* value) {
    if (is_uniform(value)) return true;
    if (producer_of(value, "DequantizeLinear") != nullptr) return false;  // it must stay
    if (const std::optional<Tensor>& constant = value->fact.constant) {
      return constant->rank() <= std::ssize(order_) &&
             raw_size(constant->dtype(), constant->size()) <= edit_.max_growth();
    }
    const Node* node = value->producer();
    if (node == nullptr || &node->graph() != &edit_.graph()) return false;
    if (node->is("Transpose")) {
      meets_inverse_ = true;
      return std::ranges::is_sorted(composed(permutation_of(*node), order_));
    }
    if (!commutes_with_transpose(*node) || nodes_.size() > kMaxCrossedNodes) return false;
    if (!nodes_.insert(node).second) return true;
    return std::ranges::all_of(node->inputs(), [&](const Value* input) { return collect(input); });
  }

  bool stays_inside(const Value* value) const {
    return !value->is_output() && std::ranges::all_of(value->uses(), [&](const Use& use) {
      return use.node == &edit_.node() || nodes_.contains(use.node);
    });
  }

  Tensor transposed(const Tensor& constant) const {
    Ints sizes = constant.shape();
    sizes.insert(sizes.begin(), order_.size() - sizes.size(), 1);
    return strided_copy(constant, composed(sizes, order_), composed(row_major_strides(sizes), order_), 0);
  }

  Edit& edit_;
  Ints order_;
  std::set<const Node*> nodes_;
  std::map<const Value*, Value*> rebuilt_;
  bool meets_inverse_ = false;
};

void merge_transposes(Edit& edit) {
  const Node& node = edit.node();
  if (!node.is("Transpose")) return;
  if (const Node* inner = producer_of(node.input(0), "Transpose")) {
    const Ints order = composed(permutation_of(*inner), permutation_of(node));
    Value* source = inner->input(0);
    edit.replace_with(
        {std::ranges::is_sorted(order) ? source : edit.op("Transpose", {source}, {{"perm", order}})});
  } else if (Region region(edit); edit.opset() >= 7 && region.cancels()) {
    edit.replace_with({region.transposed(node.input(0))});
  }
}

}  // namespace

Pass transposes_pass() {
  return {.name = "transposes",
          .summary = "Merges Transposes, and cancels them across element-wise operators",
          .rule = merge_transposes};
}

}  // namespace nnferry::simplify
