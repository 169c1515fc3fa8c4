#include "verify/input_analysis/thresholds.h"

#include <algorithm>
#include <cmath>

#include "ir/op_types.h"
#include "ops/traits/query.h"
#include "verify/input_analysis/node_constants.h"

namespace nnferry {
namespace {

constexpr int64_t kMostBounds = 256;
constexpr double kLargestThreshold = 4e9;

// Attributes whose numbers the first operand is compared with.
constexpr struct {
  std::string_view op_type;
  std::string_view name;
} kComparedAttributes[] = {
    {"Binarizer", "threshold"},
    {"CategoryMapper", "cats_int64s"},
    {"Clip", "max"},
    {"Clip", "min"},
    {"Imputer", "replaced_value_float"},
    {"Imputer", "replaced_value_int64"},
    {"LabelEncoder", "keys_floats"},
    {"LabelEncoder", "keys_int64s"},
    {"OneHotEncoder", "cats_int64s"},
    {"TfIdfVectorizer", "pool_int64s"},

};

double number_attribute(const Node& node, std::string_view name, double fallback) {
  const std::vector<double> numbers = attribute_numbers(node, name);
  return numbers.empty() ? fallback : numbers.front();
}

std::vector<double> bends_of_activation(const Node& node) {
  if (node.is("Sign")) return {0};
  if (node.is("HardSwish")) return {-3, 3};
  if (node.is("ThresholdedRelu")) return {number_attribute(node, "alpha", 1)};
  if (node.is("Shrink")) {
    const double bound = number_attribute(node, "lambd", 0.5);
    return {-bound, bound};
  }
  if (node.is("HardSigmoid")) {
    const double slope = number_attribute(node, "alpha", 0.2);
    const double offset = number_attribute(node, "beta", 0.5);
    return {-offset / slope, (1 - offset) / slope};
  }
  return {};
}

}  // namespace

std::vector<double> thresholds_at(const Node& node, int position) {
  std::vector<double> found;
  const auto add = [&](const std::vector<double>& more) {
    found.insert(found.end(), more.begin(), more.end());
  };
  if (has_class(node, OpClass::kComparison) || is_any_of(node, {"Clip", "Max", "Min"})) {
    for (const Value* operand : node.inputs()) add(constant_numbers(operand, kMostBounds));
  }
  if (node.is("NonMaxSuppression") && position == 1) add(constant_numbers(node.input(4), 1));
  add(bends_of_activation(node));
  for (const auto& [op_type, name] : kComparedAttributes) {
    if (node.op_type == op_type) add(attribute_numbers(node, name));
  }
  std::erase_if(found,
                [](double number) { return std::isnan(number) || std::abs(number) > kLargestThreshold; });
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::vector<Split> splits_of(const Node& node) {
  constexpr size_t kMostSplits = 4096;
  const std::vector<double> features = attribute_numbers(node, "nodes_featureids");
  std::vector<double> thresholds = attribute_numbers(node, "nodes_values");
  for (const char* name : {"nodes_splits", "nodes_values_as_tensor"}) {
    const Attribute* stored = node.attribute(name);
    if (stored != nullptr && !stored->tensors.empty() && is_float(stored->tensors.front().tensor.dtype()))
      thresholds = stored->tensors.front().tensor.as<double>().copy();
  }
  const Attribute* modes = node.attribute("nodes_modes");
  const size_t count = std::min(features.size(), thresholds.size());
  std::vector<Split> splits;
  for (size_t i = 0; i < count && splits.size() < kMostSplits; ++i) {
    const bool is_leaf = modes != nullptr && i < modes->strings.size() && modes->strings[i] == "LEAF";
    if (!is_leaf && features[i] >= 0 && features[i] < INT32_MAX &&
        std::abs(thresholds[i]) <= kLargestThreshold)
      splits.push_back({static_cast<int64_t>(features[i]), thresholds[i]});
  }
  return splits;
}

}  // namespace nnferry
