#include "rewrite/recognize/matcher.h"

#include <algorithm>
#include <cmath>

#include "rewrite/merging_constants.h"

namespace nnferry {
namespace {

// More nodes than any exported form of a pattern has. It bounds the recursion of all matchers.
constexpr size_t kMostSteps = 48;

bool contains(const std::vector<const Node*>& nodes, const Node* node) {
  return std::ranges::find(nodes, node) != nodes.end();
}

void append_in_order(const Node* node, std::vector<const Node*>& left, std::vector<const Node*>& ordered) {
  if (std::erase(left, node) == 0) return;
  for (const Value* input : node->inputs()) {
    if (input) append_in_order(input->producer(), left, ordered);
  }
  ordered.push_back(node);
}

}  // namespace

const Node* Matcher::peek(const Value* value, std::string_view op) const {
  const Node* node = value ? value->producer() : nullptr;
  if (!node || !node->is(op) || &node->graph() != &last_->graph() || constant(value)) return nullptr;
  const bool is_binary = op == "Add" || op == "Sub" || op == "Mul" || op == "Div" || op == "Pow";
  if (is_binary && (!node->input(1) || node->inputs().size() != 2 || node->schema->version < 7))
    return nullptr;
  return node->input(0) && node->outputs().size() == 1 && taken_.size() < kMostSteps ? node : nullptr;
}

const Node* Matcher::take(const Value* value, std::string_view op) {
  const Node* node = peek(value, op);
  if (node) taken_.push_back(node);
  return node;
}

std::optional<double> Matcher::number(const Value* value) {
  const Tensor* tensor = constant(value);
  if (!tensor || tensor->size() != 1 || !is_float(tensor->dtype())) return std::nullopt;
  note_rank(tensor->rank());
  number_type_ = tensor->dtype();
  return tensor->item<double>();
}

std::optional<double> Matcher::exponent(const Node& power) {
  const Tensor* tensor = constant(power.input(1));
  if (!tensor || tensor->size() != 1 || tensor->dtype() == DType::kString) return std::nullopt;
  note_rank(tensor->rank());
  return tensor->item<double>();
}

void Matcher::note_rank(int64_t rank) { least_rank_ = std::max(least_rank_, rank); }

bool Matcher::near(double found, double wanted) const {
  double tolerance = 1e-6;
  if (number_type_ == DType::kDouble) tolerance = 1e-14;
  if (number_type_ == DType::kFloat16) tolerance = 1e-3;
  return std::abs(found - wanted) <= tolerance * std::abs(wanted);
}

Matcher::Product Matcher::product(Value* value) {
  Product result;
  add_factors(value, false, result);
  return result;
}

void Matcher::add_factors(Value* value, bool divides, Product& product) {
  if (const std::optional<double> factor = number(value); factor && is_moderate(*factor)) {
    product.factor *= divides ? 1 / *factor : *factor;
    return;
  }
  if (value == last_->output() || value->uses().size() == 1) {
    if (const Node* reciprocal = take(value, "Reciprocal")) {
      return add_factors(reciprocal->input(0), !divides, product);
    }
    for (const std::string_view op : {"Mul", "Div"}) {
      if (const Node* node = take(value, op)) {
        add_factors(node->input(0), divides, product);
        return add_factors(node->input(1), divides != (op == "Div"), product);
      }
    }
  }
  (divides ? product.below : product.above).push_back(value);
}

std::optional<Match> Matcher::finish(Value* input) const {
  const auto is_inside = [&](const Use& use) { return contains(taken_, use.node); };
  for (const Node* node : taken_) {
    const Value* result = node->output();
    if (node == last_) continue;
    if (result == input || result->is_output() || !std::ranges::all_of(result->uses(), is_inside)) {
      return std::nullopt;
    }
  }
  Match match{.input = input, .least_rank = least_rank_};
  std::vector<const Node*> left = taken_;
  append_in_order(last_, left, match.nodes);
  return match;
}

}  // namespace nnferry
