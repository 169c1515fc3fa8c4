#include "verify/samples/thresholds.h"

#include <algorithm>
#include <cmath>

#include "ir/op_types.h"
#include "verify/samples/node_settings.h"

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
    {"TreeEnsembleClassifier", "nodes_values"},
    {"TreeEnsembleRegressor", "nodes_values"},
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

bool is_comparison(const Node& node) {
  return is_any_of(node, {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"});
}

std::vector<double> thresholds_at(const Node& node, int position) {
  std::vector<double> found;
  const auto add = [&](const std::vector<double>& more) {
    found.insert(found.end(), more.begin(), more.end());
  };
  if (is_comparison(node) || is_any_of(node, {"Clip", "Max", "Min"})) {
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
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

}  // namespace nnferry
