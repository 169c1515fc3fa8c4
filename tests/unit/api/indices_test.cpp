// Indices, lengths, axes and counts that lie far out, or just outside. A sanitizer build shows any stray
// read.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <regex>
#include <string>
#include <vector>

#include "analysis/inference.h"
#include "base/budget.h"
#include "base/text.h"
#include "engine/session.h"
#include "formats/onnx_text/onnx_text.h"
#include "interp/interpreter.h"
#include "verify/outputs/compare.h"

namespace nnferry {
namespace {

enum Outcome {
  kRefused,
  kDefined,  // the specification clamps, wraps or ignores some of the values
};

// `nodes` read the tested value as `k`, or as `k32` in 32 bits. `$` stands for it in an attribute. An operand
// such as `f2x3` is a float tensor of that shape, and `i2x3` one of int32 zeros.
struct Row {
  std::string nodes;
  Ints shape;   // of `k`
  int64_t end;  // the first value that is too large
  Outcome outcome = kRefused;
  int64_t valid = 0;
};

const Row kRows[] = {
    {"y = Gather(f3x2, k)", {2}, 3},
    {"y = Gather(f3x2, k32)", {}, 3},
    {"y = Gather<axis=1>(f2x3, k)", {1}, 3},
    {"s = Shape(f2x3x4) y = Gather(s, k)", {1}, 3},
    {"y = GatherElements(f3x2, k)", {1, 2}, 3},
    {"y = GatherND(f3x3, k)", {1, 2}, 3},
    {"y = GatherND<batch_dims=1>(f2x3, k)", {2, 1}, 3},
    {"y = ScatterElements(f3x2, k, f1x2)", {1, 2}, 3},
    {R"(y = ScatterElements<reduction="add">(f3x2, k, f1x2))", {1, 2}, 3},
    {"y = ScatterND(f3x2, k, f1x2)", {1, 1}, 3},
    {R"(y = ScatterND<reduction="max">(f3x2, k, f1x2))", {1, 1}, 3},
    {"y = TensorScatter(f1x3x2, f1x1x2, k)", {1}, 3},
    {R"(y = TensorScatter<mode="circular">(f1x3x2, f1x2x2, k))", {1}, 3, kDefined},
    {"d = Constant<value_int=3>() y = OneHot(k, d, f2)", {2}, 3, kDefined},
    {"y = OneHot(i2, k, f2)", {}, 3, kDefined, 1},
    {"s = SplitToSequence(f3) y = SequenceAt(s, k)", {}, 3},
    {"s = SplitToSequence(f3) y = SequenceErase(s, k)", {}, 3},
    {"s = SplitToSequence(f3) y = SequenceInsert(s, f1, k)", {}, 4},
    {"y = SplitToSequence(f3, k)", {1}, 4, kRefused, 3},
    {"y = SplitToSequence(f3, k)", {}, 4, kDefined, 1},
    {"y, z = Split(f4, k)", {2}, 3, kRefused, 2},
    {"y = ReverseSequence(f3x2, k)", {2}, 4},
    {"y = RNN<hidden_size=2>(f3x1x2, f1x2x2, f1x2x2, \"\", k32)", {1}, 4},
    {"y = GRU<hidden_size=2>(f3x1x2, f1x6x2, f1x6x2, \"\", k32)", {1}, 4},
    {"y = LSTM<hidden_size=2>(f3x1x2, f1x8x2, f1x8x2, \"\", k32)", {1}, 4},
    {"y = RoiAlign(f3x1x2x2, f1x4, k)", {1}, 3},
    {"r = Cast<to=1>(k) y = MaxRoiPool<pooled_shape=[1,1]>(f3x1x2x2, r)", {1, 5}, 3},
    {"y = MaxUnpool<kernel_shape=[3]>(f1x1x1, k)", {1, 1, 1}, 3},
    {"y = NegativeLogLikelihoodLoss(f2x3, k, f3)", {2}, 3},
    {"y = SoftmaxCrossEntropyLoss(f2x3, k)", {2}, 3},
    {"y = RotaryEmbedding(f1x1x2x4, f3x2, f3x2, k)", {1, 2}, 3},
    {R"(y = Attention(f1x1x2x2, f1x1x3x2, f1x1x3x2, "", "", "", k))", {1}, 4, kRefused, 2},
    {"y, z = TopK(f3, k)", {1}, 4},
    {"y = CumSum(f2x2, k)", {}, 2},
    {"y = ReduceSum(f2x2, k)", {1}, 2},
    {"y = Squeeze(f1x1, k)", {1}, 2},
    {"y = Unsqueeze(f2, k)", {1}, 2},
    {"y = Reshape(f3, k)", {1}, 4},
    {"y = Slice(f3, i1, i1, k32)", {1}, 1},
    {"y = Slice(f3, k, k)", {1}, 3, kDefined},
    {"y = Slice(f3, i1, k32, i1, k32)", {1}, 3, kDefined, 1},
    {"a = Constant<value_ints=[0]>() y = Slice(f3, k, a, a, k)", {1}, 3, kDefined, 1},
    {"y = Trilu(f3x3, k)", {}, 3, kDefined},
    {"y = Pad(f3, k)", {2}, 3, kDefined},
    {R"(y = Pad<mode="reflect">(f3, k))", {2}, 3, kDefined},
    {R"(y = Pad<mode="wrap">(f3, k))", {2}, 3, kDefined},
    {"p = Constant<value_ints=[1,1]>() y = Pad(f3, p, \"\", k)", {1}, 1},
    {"y = Tile(f3, k)", {1}, 3, kDefined},
    {"y = Expand(f3, k)", {1}, 4, kRefused, 3},
    {"y = CenterCropPad(f3, k)", {1}, 3, kDefined, 1},
    {R"(y = Resize(f3, "", "", k))", {1}, 3, kDefined, 1},
    {"y = DFT(f1x3x1, \"\", k)", {}, 3},
    {"y = DFT(f1x3x1, k)", {}, 3, kDefined, 1},
    {"y = STFT(f1x8x1, k, f2)", {}, 9, kDefined, 1},
    {"y = NonMaxSuppression(f1x3x4, f1x1x3, k)", {1}, 3, kDefined},
    {"b = Constant<value_ints=[1,1]>() y = Col2Im(f1x1x4, k, b)", {2}, 3, kRefused, 2},
    {"g = Cast<to=1>(k) y = GridSample(f1x1x3x3, g)", {1, 1, 1, 2}, 3, kDefined},
    {"g = Cast<to=1>(k) y = DeformConv(f1x1x1x1, f1x1x1x1, g)", {1, 2, 1, 1}, 3, kDefined},
    {"y = ai.onnx.ml.ArrayFeatureExtractor(f2x3, k)", {1}, 3},
    {"y = ai.onnx.ml.OneHotEncoder<cats_int64s=[0,1,2], zeros=0>(k)", {1}, 3},
    {"y = TfIdfVectorizer<mode=\"TF\", min_gram_length=1, max_gram_length=1, max_skip_count=0, "
     "ngram_counts=[$], ngram_indexes=[0], pool_int64s=[0]>(i2)",
     {},
     2},
    {"y = TfIdfVectorizer<mode=\"TF\", min_gram_length=1, max_gram_length=1, max_skip_count=0, "
     "ngram_counts=[0], ngram_indexes=[$], pool_int64s=[0]>(i2)",
     {},
     2,
     kDefined},
    {"y, z = com.microsoft.EmbedLayerNormalization(k32, \"\", f3x2, f3x2, \"\", f2, f2)", {1, 2}, 3},
    {"y, z = com.microsoft.EmbedLayerNormalization(i1x2, k32, f3x2, f3x2, f3x2, f2, f2)", {1, 2}, 3},
    {R"(y, z = com.microsoft.EmbedLayerNormalization(i1x2, "", f3x2, f3x2, "", f2, f2, "", k32))", {1, 2}, 3},
    {"y = com.microsoft.RotaryEmbedding(f1x1x2x4, k, f3x2, f3x2)", {1, 2}, 3},
    {"y = com.microsoft.RotaryEmbedding(f1x1x2x4, k, f3x2, f3x2)", {1}, 2},
    {"y = com.microsoft.Attention<num_heads=1>(f1x3x2, f2x6, f6, k32)", {1}, 4, kDefined, 2},
    {"y = com.microsoft.MultiHeadAttention<num_heads=1>(f1x3x2, f1x3x2, f1x3x2, \"\", k32)",
     {1},
     4,
     kDefined,
     2},
    {"t = Constant<value = int32 {3}>() y, p, q = com.microsoft.GroupQueryAttention<num_heads=1, "
     "kv_num_heads=1>("
     "f1x1x8, f1x1x8, f1x1x8, f1x1x3x8, f1x1x3x8, k32, t)",
     {1},
     4,
     kRefused,
     2},
};

// One branch and two leaves, where `field` holds the tested value.
Row tree_with(const std::string& field, int64_t end) {
  std::string attributes;
  for (const std::string name : {"tree_roots", "nodes_featureids", "nodes_truenodeids", "nodes_falsenodeids"})
    attributes += name + (name == field ? "=[$], " : "=[0], ");
  return {"y = ai.onnx.ml.TreeEnsemble<" + attributes +
              "leaf_targetids=" + (field == "target" ? "[$,0]" : "[0,0]") +
              ", n_targets=1, nodes_trueleafs=[1], nodes_falseleafs=[1], nodes_modes = uint8[1] {0}, "
              "nodes_splits = float[1] {0}, leaf_weights = float[2] {1, 2}>(f1x3)",
          {},
          end};
}

Feeds operands_of(const Row& row, int64_t value) {
  const Ints values(element_count(row.shape), value);
  const Ints narrow(values.size(), std::clamp<int64_t>(value, INT32_MIN, INT32_MAX));
  Feeds feeds = {{"k", Tensor::of(row.shape, values)},
                 {"k32", Tensor::of(row.shape, narrow).cast(DType::kInt32)}};
  const std::regex operand(R"(\b[fi]\d+(x\d+)*\b)");
  for (std::sregex_iterator match(row.nodes.begin(), row.nodes.end(), operand), end; match != end; ++match) {
    const std::string name = match->str();
    if (find_named(feeds, name) != nullptr) continue;
    Ints shape;
    for (const std::string_view size : split(std::string_view(name).substr(1), 'x'))
      shape.push_back(std::stoll(std::string(size)));
    feeds.push_back({name, name[0] == 'i'
                               ? Tensor::zeros(DType::kInt32, shape)
                               : Tensor::of(shape, iota(element_count(shape))).cast(DType::kFloat)});
  }
  return feeds;
}

// Optimized kernels want constant weights, and inference computes what is all constant.
enum class Constant { kNothing, kIndices, kAllButIndices, kAll };

struct Trial {
  std::shared_ptr<Model> model;
  Feeds feeds;
};

Trial trial_of(const Row& row, int64_t value, Constant constant) {
  const Feeds operands = operands_of(row, value);
  std::vector<std::string> names;
  for (const NamedDatum& operand : operands) names.push_back(operand.name);
  Trial trial = {std::make_shared<Model>(parse_onnx_text(fmt::format(
      R"(<ir_version: 12, opset_import: ["": 24, "ai.onnx.ml": 5, "com.microsoft": 1]> g ({}) => (y) {{ {} }})",
      join(names), std::regex_replace(row.nodes, std::regex(R"(\$)"), std::to_string(value)))))};
  Graph& graph = *trial.model->graph;
  for (size_t position = operands.size(); position-- > 0;) {
    const Tensor& tensor = operands[position].datum.tensor();
    graph.input_declaration(position).type = Fact::of(tensor).type();
    const bool is_index = operands[position].name.starts_with('k');
    if (constant == Constant::kAll ||
        constant == (is_index ? Constant::kIndices : Constant::kAllButIndices)) {
      graph.set_initializer(graph.input(position), StoredTensor{tensor});
      graph.remove_input(position);
    } else {
      trial.feeds.push_back(operands[position]);
    }
  }
  infer_facts(*trial.model);
  return trial;
}

struct Result {
  std::optional<Datum> output;
  std::string failure;
};

Result result_of(const Trial& trial, bool on_engine) {
  try {
    return {(on_engine ? Session(trial.model, {.threads = 1}).run(trial.feeds)
                       : Interpreter(*trial.model).run(trial.feeds))
                .front()};
  } catch (const Error& error) {
    return {.failure = error.what()};
  } catch (const TooCostly& costly) {
    return {.failure = costly.what()};
  }
}

void check(const Row& row, int64_t value, Constant constant) {
  SCOPED_TRACE(fmt::format("{} with {}, form {}", row.nodes, value, static_cast<int>(constant)));
  const Trial trial = trial_of(row, value, constant);
  const Result reference = result_of(trial, false);
  const Result fast = result_of(trial, true);
  if (value == row.valid) {
    ASSERT_EQ(reference.failure, "");
  } else if (row.outcome == kRefused) {
    ASSERT_TRUE(reference.failure.starts_with("node ")) << reference.failure;
  }
  ASSERT_EQ(fast.output.has_value(), reference.output.has_value()) << fast.failure << reference.failure;
  if (fast.output) {
    EXPECT_EQ(compare(*reference.output, *fast.output).mismatch, "");
  }
}

TEST(Indices, OutOfRangeAreErrorsOnBothExecutors) {
  const MemoryScope memory(MemoryBudget{100'000'000});
  std::vector<Row> rows(std::begin(kRows), std::end(kRows));
  rows.insert(rows.end(), {tree_with("tree_roots", 1), tree_with("nodes_featureids", 3),
                           tree_with("nodes_truenodeids", 2), tree_with("nodes_falsenodeids", 2),
                           tree_with("target", 1)});
  for (const Row& row : rows) {
    for (const int64_t value : {row.valid, INT64_MIN, -row.end - 1, row.end, INT64_MAX}) {
      for (const Constant constant :
           {Constant::kNothing, Constant::kIndices, Constant::kAllButIndices, Constant::kAll})
        check(row, value, constant);
    }
  }
}

}  // namespace
}  // namespace nnferry
