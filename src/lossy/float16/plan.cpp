#include "lossy/float16/plan.h"

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <utility>

#include "ir/traversal.h"
#include "lossy/float16/hazards.h"
#include "lossy/float16/input_layers.h"
#include "lossy/float16/islands.h"
#include "lossy/float16/operators.h"
#include "ops/traits/query.h"
#include "target/catalog.h"
#include "verify/outputs/dataflow.h"

namespace nnferry::lossy {
namespace {

constexpr double kLargest = 65504;
constexpr double kLargestActivation = kLargest / 4;  // other inputs reach further than the samples

constexpr std::string_view kNoKernel = "no float16 kernel";
constexpr std::string_view kCrashesOrt = "ONNX Runtime cannot load this Transpose and MatMul in float16";
constexpr std::string_view kControlFlow = "control flow, whose bodies take and give float32";
constexpr std::string_view kQuantized = "quantization";
constexpr std::string_view kIndices = "sizes, indices or coordinates";
constexpr std::string_view kSquares = "sums of squares";
constexpr std::string_view kHugeConstant = "constants that would overflow";
constexpr std::string_view kTinyConstant = "constants that would vanish";
constexpr std::string_view kHugeActivation = "values near the limit of float16 on the samples";
constexpr std::string_view kTinyActivation = "values that would vanish on the samples";
constexpr std::string_view kNotReached = "no sample reached them";
constexpr std::string_view kMixed = "the model itself widens them from 16 bits";
constexpr std::string_view kRawInputs =
    "the inputs up to the first layer, since no real ones show their range";
constexpr std::string_view kInexact = "too large an error on the samples";
constexpr std::string_view kNotWorthCasts = "not worth the Casts around them";

class Planner {
 public:
  Planner(const Model& model, const Calibration& calibration, const target::Profile* profile)
      : model_(model), calibration_(calibration), profile_(profile) {
    for_each_node(*model.graph, [&](const Node& node) {
      for (const Value* value : floats_around(node)) note_if_constant(*value);
      const bool follows_its_input = takes_both_precisions(node) && !is_float32(node.output());
      if (!floats_around(node).empty() && !node.is("Constant") && !follows_its_input) nodes_.push_back(&node);
      for (const Value* operand : exact_operands(node)) exact_.push_back({&node, operand});
    });
  }

  Plan run(const NodeSet& inexact) {
    for (const Node* node : nodes_) keep_by_operator(*node);
    keep_what_gives_indices();
    keep_what_follows_indices();
    keep_squares_and_epsilons();
    keep_masks();
    if (!calibration_.knows_inputs) {
      for (const Node* node : nodes_on_raw_inputs(model_)) keep(*node, kRawInputs);
    }
    for (const Node* node : inexact) keep(*node, kInexact);
    if (calibration_.has_samples) {
      for (const Node* node : nodes_) keep_by_activations(*node);
    }
    const auto is_kept = [&](const Node* node) { return reasons_.contains(node); };
    for (const Node* node : unprofitable_islands(nodes_, is_kept)) keep(*node, kNotWorthCasts);
    Plan result;
    for (const Node* node : nodes_) {
      if (reasons_.contains(node)) {
        result.kept[reasons_.at(node)].push_back(node);
      } else {
        result.converted.insert(node);
      }
    }
    return result;
  }

 private:
  // Keeps the node in float32. The first reason given is the one reported.
  void keep(const Node& node, std::string_view reason) { reasons_.emplace(&node, reason); }

  void note_if_constant(const Value& value) {
    if (constants_.contains(&value)) return;
    const Node* producer = value.producer();
    if (value.has_initializer()) {
      constants_[&value].include(value.initial_tensor());
    } else if (value.fact.constant) {
      constants_[&value].include(*value.fact.constant);
    } else if (producer != nullptr && producer->is("ConstantOfShape")) {
      Range& range = constants_[&value];
      if (const Attribute* fill = producer->attribute("value")) range.include(fill->tensors.at(0).tensor);
    }
  }

  static bool reads_any(const Node& node, const ValueSet& values) {
    return std::ranges::any_of(node.inputs(), [&](const Value* input) { return values.contains(input); });
  }

  // Whether it reads some of the values, and otherwise only constants.
  bool reads_only(const Node& node, const ValueSet& values) const {
    return reads_any(node, values) &&
           std::ranges::all_of(floats_among(node.inputs()), [&](const Value* input) {
             return values.contains(input) || constants_.contains(input);
           });
  }

  bool touches_constant(const Node& node, const std::function<bool(const Value&, const Range&)>& test) const {
    return std::ranges::any_of(floats_around(node), [&](const Value* value) {
      return constants_.contains(value) && test(*value, constants_.at(value));
    });
  }

  static void add_outputs(const Node& node, ValueSet& values) {
    for (const Value* output : floats_among(node.outputs())) values.insert(output);
  }

  bool is_for_onnxruntime() const { return profile_ == nullptr || profile_->runtime == "onnxruntime"; }

  void keep_for_runtime(const Node& node) {
    if (profile_ != nullptr && !is_legal_in_float16(*profile_, node)) keep(node, kNoKernel);
    if (is_for_onnxruntime() && !is_legal_in_float16(target::default_profile(), node)) keep(node, kNoKernel);
  }

  void keep_by_operator(const Node& node) {
    const auto is_dequantized = [](const Value* input) {
      return input->producer() != nullptr && input->producer()->op_type == "DequantizeLinear";
    };
    if (is_any_of(node, {"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"}) ||
        is_read_by(node.output(), {"QuantizeLinear"}) ||
        std::ranges::any_of(floats_among(node.inputs()), is_dequantized))
      keep(node, kQuantized);
    if (!node.subgraphs().empty()) keep(node, kControlFlow);
    if (can_run_in_float16(node)) {
      keep_for_runtime(node);
    } else {
      keep(node, kNoKernel);
    }
    if (is_for_onnxruntime()) {
      for (const Node* transpose : transposes_that_crash_ort(node)) {
        keep(*transpose, kCrashesOrt);
        keep(node, kCrashesOrt);
      }
    }
    if (is_any_of(node, {"LpNormalization", "MeanVarianceNormalization", "LRN", "LpPool", "GlobalLpPool"}))
      keep(node, kSquares);
    if (node.is("Cast") && node.input(0) != nullptr) {
      const DType from = node.input(0)->fact.dtype;
      if (from == DType::kFloat16 || from == DType::kBfloat16) keep(node, kMixed);
    }
  }

  // Keeps the producers of indices in float32, back to the nearest layers, whose results are approximate
  // anyway.
  void keep_what_gives_indices() {
    std::vector<const Value*> pending;
    for (const auto& [reader, operand] : exact_) {
      if (!is_any_of(*reader, {"Resize", "Upsample", "OneHot"})) keep(*reader, kIndices);
      pending.push_back(operand);
    }
    ValueSet seen;
    while (!pending.empty()) {
      const Value* value = pending.back();
      pending.pop_back();
      const Node* producer = value->producer();
      if (!seen.insert(value).second || producer == nullptr || is_layer(*producer)) continue;
      keep(*producer, kIndices);
      for (const Value* input : floats_among(producer->inputs())) pending.push_back(input);
      for (const Graph* body : producer->subgraphs()) {
        for (const Port& port : body->outputs()) {
          if (is_float32(port.value)) pending.push_back(port.value);
        }
      }
    }
  }

  // Sizes and positions grow with the input, and float16 holds integers exactly only up to 2048.
  void keep_what_follows_indices() {
    ValueSet counts;
    for (const Node* node : nodes_) {
      const bool starts =
          node->is("Range") || (has_class(*node, OpClass::kCast) && is_wide_integer(node->input(0)));
      const bool goes_on = starts || (reads_only(*node, counts) && !is_layer(*node));
      if (goes_on || (node->is("Div") && counts.contains(node->input(1)))) keep(*node, kIndices);
      if (goes_on && !is_any_of(*node, {"Sin", "Cos"})) add_outputs(*node, counts);
    }
  }

  // Keeps everything from a sum of squares or an epsilon up to the division that uses it.
  void keep_squares_and_epsilons() {
    ValueSet squares;
    ValueSet guarded;
    const auto follow = [&](const Node& node, bool starts, ValueSet& values, std::string_view reason) {
      if (!starts && (!reads_any(node, values) || is_layer(node))) return;
      keep(node, reason);
      if ((starts || reads_only(node, values)) && !is_layer(node) && !node.is("Log"))
        add_outputs(node, values);
    };
    for (const Node* node : nodes_) {
      follow(*node, sums_squares(*node), squares, kSquares);
      follow(*node, touches_constant(*node, underflows), guarded, kTinyConstant);
    }
  }

  // The samples may not trigger a mask, so a huge constant is tracked up to an operator with a bounded
  // output.
  void keep_masks() {
    ValueSet huge;
    const auto overflows = [](const Value&, const Range& range) { return range.peak() > kLargest; };
    for (const Node* node : nodes_) {
      if (!touches_constant(*node, overflows) && !reads_any(*node, huge)) continue;
      keep(*node, kHugeConstant);
      const bool bounds =
          is_any_of(*node, {"Softmax", "Sigmoid", "Tanh", "Exp", "Log", "Clip", "Min", "Div"});
      if (!bounds && !is_layer(*node)) add_outputs(*node, huge);
    }
  }

  void keep_by_activations(const Node& node) {
    for (const Value* value : floats_around(node)) {
      if (constants_.contains(value)) continue;
      const auto seen = calibration_.ranges.find(value);
      if (seen == calibration_.ranges.end()) {
        keep(node, kNotReached);
      } else if (seen->second.peak() > kLargestActivation) {
        keep(node, kHugeActivation);
      } else if (underflows(*value, seen->second)) {
        keep(node, kTinyActivation);
      }
    }
  }

  const Model& model_;
  const Calibration& calibration_;
  const target::Profile* profile_;
  std::vector<const Node*> nodes_;  // each after those that it reads
  std::vector<std::pair<const Node*, const Value*>> exact_;
  Ranges constants_;
  std::unordered_map<const Node*, std::string_view> reasons_;
};

}  // namespace

Plan plan(const Model& model, const Calibration& calibration, const NodeSet& inexact,
          const target::Profile* profile) {
  return Planner(model, calibration, profile).run(inexact);
}

}  // namespace nnferry::lossy
