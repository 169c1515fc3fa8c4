#include "support/operator_example.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "formats/onnx_text/onnx_text.h"
#include "ops/core/apply.h"
#include "ops/core/registry.h"
#include "ops/fused/channel_blocks.h"

namespace nnferry {
namespace {

// A tensor in ONNX text, or the shape of one whose type and elements are made up.
struct ExampleInput {
  std::string text;
  Ints shape;

  ExampleInput(const char* literal) : text(literal) {}
  ExampleInput(std::initializer_list<int64_t> sizes) : shape(sizes) {}
};

struct ExampleRow {
  std::string attributes;
  std::vector<ExampleInput> inputs;  // none for the default ones
};

const std::map<std::string, ExampleRow>& example_rows() {
  const ExampleInput x = {2, 3, 4}, image = {2, 4, 4, 4}, channels = {4};
  const char* scale = "float {0.5}";
  const char* zero = "int8 {1}";
  const char* indices = "int64[2,3,4] {0,1,1,0,1,0,0,1,1,1,0,0,1,0,1,1,0,1,1,0,0,0,1,1}";
  static const std::map<std::string, ExampleRow> rows = {
      {"AveragePool", {"kernel_shape=[2,2]", {image}}},
      {"BatchNormalization", {"", {image, channels, channels, channels, "float[4] {1,2,3,4}"}}},
      {"BiasGelu", {"", {x, channels}}},
      {"BitCast", {"to=6"}},
      {"BitShift", {"direction=\"LEFT\"", {"uint8[1,3] {1,2,3}", "uint8[1,3] {3,1,2}"}}},
      {"Cast", {"to=6"}},
      {"CategoryMapper", {"cats_int64s=[1,2], cats_strings=[\"a\",\"b\"]"}},
      {"Clip", {"", {x, "float {-0.5}", "float {1}"}}},
      {"Compress", {"axis=1", {x, "bool[3] {1,0,1}"}}},
      {"Concat", {"axis=1"}},
      {"Conv", {"", {image, {3, 4, 2, 2}}}},
      {"ConvTranspose", {"", {image, {4, 3, 2, 2}}}},
      {"CumSum", {"", {x, "int64 {1}"}}},
      {"DepthToSpace", {"blocksize=2", {image}}},
      {"Det", {"", {image}}},
      {"DynamicSlice", {"", {x, "int64[1] {1}", "int64[1] {3}", "int64[1] {2}"}}},
      {"Einsum", {"equation=\"bij,bkj->kbi\"", {x, {2, 5, 4}}}},
      {"Expand", {"", {x, "int64[4] {2,1,1,1}"}}},
      {"GRU", {"hidden_size=2", {x, {1, 6, 4}, {1, 6, 2}}}},
      {"Gather", {"axis=1", {x, "int64[2,2] {2,0,1,1}"}}},
      {"GatherElements", {"axis=1", {x, indices}}},
      {"GatherND", {"batch_dims=1", {x, "int64[2,2,1] {2,0,1,1}"}}},
      {"Gemm", {"transB=1", {{2, 3}, {4, 3}, {2, 4}}}},
      {"GridSample", {"", {image, {2, 3, 3, 2}}}},
      {"InstanceNormalization", {"", {image, channels, channels}}},
      {"LRN", {"size=3", {image}}},
      {"LSTM", {"hidden_size=2, layout=1", {x, {1, 8, 4}, {1, 8, 2}}}},
      {"LabelEncoder", {"keys_int64s=[1,2], values_int64s=[5,6]", {"int64[3] {1,2,3}"}}},
      {"LayerNormalization", {"", {x, channels}}},
      {"MatMul", {"", {x, {2, 4, 5}}}},
      {"MaxPool", {"kernel_shape=[2,2]", {image}}},
      {"Mod", {"fmod=1"}},
      {"OneHot", {"axis=1", {indices, "int64 {2}", "float[2] {3,4}"}}},
      {"Pad", {"", {x, "int64[6] {0,1,0,0,2,0}"}}},
      {"ParametricSoftplus", {"alpha=2.0, beta=0.5"}},
      {"QLinearAdd", {"", {x, scale, zero, x, scale, zero, scale, zero}}},
      {"QLinearLeakyRelu", {"", {x, scale, zero, scale, zero}}},
      {"QLinearMul", {"", {x, scale, zero, x, scale, zero, scale, zero}}},
      {"QLinearSigmoid", {"", {x, scale, zero, scale, zero}}},
      {"QuantizeLinear", {"", {x, "float[3] {0.1,0.2,0.3}"}}},
      {"RMSNormalization", {"axis=1", {x, {3, 4}}}},
      {"ReduceMean", {"", {x, "int64[1] {-1}"}}},
      {"ReduceSum", {"keepdims=0", {x, "int64[1] {1}"}}},
      {"RegexFullMatch", {"pattern=\"1.*\""}},
      {"Reshape", {"", {x, "int64[2] {4,6}"}}},
      {"ReverseSequence", {"", {x, "int64[3] {1,2,2}"}}},
      {"ScaledTanh", {"alpha=2.0, beta=0.5"}},
      {"ScatterElements", {"axis=1", {x, indices, x}}},
      {"ScatterND", {"", {x, "int64[1,1] {1}", {1, 3, 4}}}},
      {"SequenceAt", {"", {x, "int64 {0}"}}},
      {"Slice", {"", {x, "int64[1] {1}", "int64[1] {3}", "int64[1] {2}"}}},
      {"SpaceToDepth", {"blocksize=2", {image}}},
      {"Split", {"axis=1, num_outputs=1", {x}}},
      {"Squeeze", {"", {{2, 1, 4}, "int64[1] {1}"}}},
      {"Tile", {"", {x, "int64[3] {1,2,1}"}}},
      {"TopK", {"", {x, "int64[1] {2}"}}},
      {"Transpose", {"perm=[1,2,0]"}},
      {"Unsqueeze", {"", {x, "int64[1] {1}"}}},
  };
  return rows;
}

// Irregular numbers of both signs, in the first of some common types that the parameter takes.
Tensor made_up_tensor(const Parameter& parameter, const Ints& shape, size_t seed) {
  std::vector<double> numbers(element_count(shape));
  for (size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = 3 * std::sin(static_cast<double>(i * i + 5 * seed + 1));
  const Tensor tensor = Tensor::of(shape, numbers);
  for (const DType type : {DType::kFloat, DType::kInt64, DType::kInt8}) {
    if (parameter.types.allows("tensor", type)) return tensor.cast(type);
  }
  if (parameter.types.allows("tensor", DType::kBool)) return tensor.cast(DType::kInt64).cast(DType::kBool);
  if (!parameter.types.allows("tensor", DType::kString)) return tensor.cast(DType::kFloat);
  std::vector<std::string> strings;
  for (const double number : numbers) strings.push_back(std::to_string(number));
  return Tensor::from_strings(shape, std::move(strings));
}

// One for each required parameter, and two for a variadic one.
std::vector<ExampleInput> default_example_inputs(const Schema& schema) {
  std::vector<ExampleInput> inputs;
  for (const Parameter& parameter : schema.inputs) {
    if (!parameter.optional) inputs.insert(inputs.end(), parameter.variadic ? 2 : 1, ExampleInput{2, 3, 4});
  }
  return inputs;
}

// ONNX Runtime's operators on blocks of channels have the names of standard ones, but need other inputs.
bool has_example_row(const Schema& schema) {
  return example_rows().contains(schema.name) && schema.domain != kBlockedDomain;
}

}  // namespace

std::vector<const Schema*> deterministic_operators(const std::function<bool(const Traits&)>& is_wanted) {
  std::vector<const Schema*> found;
  for (const Schema& schema : all_schemas()) {
    const Traits& traits = find_operator(&schema)->traits;
    const bool is_newest = schema.version == versions_of(schema.domain, schema.name).back().version;
    if (is_newest && !traits.random && is_wanted(traits)) found.push_back(&schema);
  }
  return found;
}

OperatorExample::OperatorExample(const Schema& schema) {
  ExampleRow row = has_example_row(schema) ? example_rows().at(schema.name) : ExampleRow{};
  if (row.inputs.empty()) row.inputs = default_example_inputs(schema);
  std::vector<std::string> names;
  for (const ExampleInput& input : row.inputs) {
    const size_t position = inputs_.size();
    names.push_back(fmt::format("x{}", position));
    inputs_.push_back(input.text.empty() ? made_up_tensor(*schema.input(position), input.shape, position)
                                         : parse_tensor_text(input.text));
  }
  const auto outputs = std::ranges::count(schema.outputs, false, &Parameter::optional);
  model_ = parse_onnx_text(fmt::format(
      R"(<ir_version: {0}, opset_import: ["{1}": {2}]> example ({3}) => (y) {{ y{4} = {5}{6}({3}) }})",
      newest_ir_version(), schema.domain, schema.version, join(names), outputs > 1 ? ", y1" : "",
      schema.domain.empty() ? schema.name : schema.domain + "." + schema.name,
      row.attributes.empty() ? "" : "<" + row.attributes + ">"));
  for (size_t position = 0; position < inputs_.size(); ++position)
    model_.graph->input(position)->fact = Fact::of(inputs_[position]);
}

bool OperatorExample::exists(const Schema& schema) {
  if (has_example_row(schema)) return true;
  try {
    const OperatorExample example(schema);
    require_runnable(example.node());
    example.result();
    return true;
  } catch (const Error&) {
    return false;
  }
}

Tensor OperatorExample::run(const std::vector<Tensor>& inputs) const {
  std::vector<Datum> data(inputs.begin(), inputs.end());
  if (node().is("SequenceAt")) data.front() = Datum::sequence(inputs.front().dtype(), {data.front()});
  return evaluate_node(node(), data).front().tensor();
}

}  // namespace nnferry
