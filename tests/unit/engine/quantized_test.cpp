#include <fmt/format.h>

#include <cmath>
#include <random>

#include "base/text.h"
#include "formats/onnx_text/onnx_text.h"
#include "interp/interpreter.h"
#include "kernels/simd/instruction_set.h"
#include "support/agreement.h"

namespace nnferry {
namespace {

// Codes of the whole range, with a few floats that are no numbers among them where `wild`.
Tensor drawn(const Port& port, bool wild) {
  static std::minstd_rand random;
  Ints shape;
  for (const DeclaredDim& dim : port.declared.type.shape.value()) shape.push_back(dim.size.value());
  const DType type = port.declared.type.dtype;
  std::vector<float> values(element_count(shape));
  for (float& value : values) value = static_cast<float>(random() % 256) - (type == DType::kUint8 ? 0 : 128);
  if (type == DType::kFloat && wild) std::ranges::copy(std::vector{NAN, INFINITY, -INFINITY}, values.begin());
  return Tensor::of(shape, std::move(values)).cast(type);
}

// On every instruction set, the quantized operators are fast and the outputs are the interpreter's to the
// bit. Inputs whose name starts with "w" are constants. T stands for both types of bytes.
// `kernels` are those of the steps, where they are given.
void expect_same_bits(const std::string& graph, bool wild = false, const std::string& kernels = {}) {
  for (const std::string type : {"uint8", "int8"}) {
    std::string text = R"(<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]> g )" + graph;
    for (const char* use : {"T[", "T "}) {
      for (size_t at; (at = text.find(use)) != std::string::npos;) text.replace(at, 1, type);
    }
    const auto model = std::make_shared<Model>(parse_onnx_text(text));
    Feeds feeds;
    for (size_t position = model->graph->inputs().size(); position-- > 0;) {
      const Port port = model->graph->inputs()[position];
      if (port.value->name().starts_with('w')) {
        model->graph->set_initializer(port.value, StoredTensor{drawn(port, false)});
        model->graph->remove_input(position);
      } else {
        feeds.push_back({port.value->name(), drawn(port, wild)});
      }
    }
    const std::vector<Datum> expected = Interpreter(*model).run(feeds);
    for (const std::string& set : kernels::instruction_sets()) {
      const kernels::ScopedInstructionSet scope(set);
      const Session session(model);
      const std::string steps = steps_of(session, feeds);
      for (const char* reference : {"[Q", "[D", "Integer]"}) {
        ASSERT_EQ(steps.find(reference), std::string::npos) << steps << text;
      }
      std::vector<std::string> names;
      for (const StepProfile& step : session.profile(feeds).steps) names.push_back(step.kernel);
      if (!kernels.empty()) {
        ASSERT_EQ(join(names, ", "), kernels) << steps;
      }
      const std::vector<Datum> actual = session.run(feeds);
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_EQ(actual[i].tensor().as<double>().copy(), expected[i].tensor().as<double>().copy())
            << "output " << i << " on " << set << " of " << text;
      }
    }
  }
}

TEST(FastQuantized, QuantizeAndBack) {
  expect_same_bits(R"(
      (float[3,37] x, T wz) => (T q, float a, float b, float c) <float s = {2}, float t = {0.3}, int16 z = {-7}> {
        q = QuantizeLinear(x, s, wz)
        a = DequantizeLinear(q, t, wz)
        p = QuantizeLinear(x, t, wz)
        b = DequantizeLinear(p, s)
        wide = QuantizeLinear(x, t, z)
        c = DequantizeLinear(wide, t, z)
      })",
                   true);
}

TEST(FastQuantized, DynamicQuantizationFeedsAProduct) {
  expect_same_bits(R"(
      (float[2,29,23] x, T[23,70] w, T[70] wz, float[70] ws, float[70] wb) => (float y, uint8 z) {
        q, s, z = DynamicQuantizeLinear(x)
        scales = Mul(s, ws)
        sums = MatMulInteger(q, w, z, wz)
        floats = Cast<to=1>(sums)
        scaled = Mul(floats, scales)
        shifted = Add(wb, scaled)
        y = Relu(shifted)
      })");
}

TEST(FastQuantized, MatrixProducts) {
  expect_same_bits(R"(
      (T[7,130] x, T[130] row, int8[130,19] w, T wz, int8 wy) => (int32 a, int32 b, T c)
      <float s = {0.02}, float t = {0.7}> {
        a = MatMulInteger(x, w)
        b = MatMulInteger(row, w, wz, wy)
        c = QLinearMatMul(x, s, wz, w, s, wy, t, wz)
      })");
}

TEST(FastQuantized, Convolutions) {
  const struct {
    const char* input;
    int filters;
    const char* filter;
    const char* attributes;
  } cases[] = {{"2,3,9,8", 17, "3,3,3", "pads=[1,1,1,1]"},
               {"1,21,5,6", 40, "21,1,1", "strides=[1,2]"},
               {"1,6,7,7", 4, "3,2,3", "group=2, dilations=[2,2], pads=[0,5,3,1]"},
               {"2,19,6,7", 19, "1,3,3", "group=19, strides=[2,2], pads=[1,1,1,1]"},
               {"1,2,300", 2, "1,290", "group=2"}};
  for (const auto& [input, filters, filter, attributes] : cases) {
    expect_same_bits(fmt::format(R"(
        (T[{0}] x, T[{1},{2}] w, T wx, T[{1}] wz, int32[{1}] wb) => (int32 sums, T y)
        <float s = {{0.02}}, float t = {{0.4}}> {{
          sums = ConvInteger<{3}>(x, w, wx, wz)
          y = QLinearConv<{3}>(x, s, wx, w, s, wz, t, wx, wb)
        }})",
                                 input, filters, filter, attributes));
  }
}

TEST(FastQuantized, AConvolutionBetweenQuantizedTensorsKeepsItsTies) {
  expect_same_bits(R"(
      (T[1,32,24,24] x, int8[32,32,3,3] w) => (float y) <float s = {0.5}, int16 z = {0}, float u = {8}> {
        values = DequantizeLinear(x, s)
        filters = DequantizeLinear(w, s)
        sums = Conv<pads=[1,1,1,1]>(values, filters)
        codes = QuantizeLinear(sums, u, z)
        y = DequantizeLinear(codes, u, z)
      })");
}

void expect_kernels(const std::string& kernels, const std::string& graph) {
  expect_same_bits(graph, false, kernels);
}

TEST(FastQuantized, AResidualBlockIsTwoProductsAndReadsOneDequantizeTwice) {
  expect_kernels("transpose, integer pooling, integer product, integer product, transpose", R"(
      (T[1,8,6,7] x, int8[8,8,3,3] w, uint8[8,8,1,1] wv, T wz, uint8 wy) => (T[1,8,6,7] y)
      <float s = {0.5}, float t = {0.001953125}, float u = {2}> {
        floats = DequantizeLinear(x, s, wz)
        a = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(floats)
        first = DequantizeLinear(w, t)
        second = DequantizeLinear(wv, t, wy)
        b = Conv<pads=[1,1,1,1]>(a, first)
        c = Relu(b)
        cq = QuantizeLinear(c, u, wz)
        cd = DequantizeLinear(cq, u, wz)
        d = Conv(cd, second)
        dq = QuantizeLinear(d, u, wz)
        dd = DequantizeLinear(dq, u, wz)
        sum = Add(a, dd)
        e = Relu(sum)
        y = QuantizeLinear(e, u, wz)
      })");
}

TEST(FastQuantized, SqueezeAndExciteStaysInBytes) {
  expect_kernels(
      "integer product, integer pooling, integer product, integer arithmetic, byte table, transpose", R"(
      (T[2,3,4,8] x, int8[20,3,1,1] w, int8[20,20,1,1] wv, T wz) => (T[2,20,4,8] y)
      <float s = {0.03125}, float t = {0.00390625}, int64[2] axes = {2, 3}> {
        floats = DequantizeLinear(x, s, wz)
        first = DequantizeLinear(w, t)
        second = DequantizeLinear(wv, t)
        a = Conv(floats, first)
        aq = QuantizeLinear(a, s, wz)
        ad = DequantizeLinear(aq, s, wz)
        mean = ReduceMean(ad, axes)
        mq = QuantizeLinear(mean, s, wz)
        md = DequantizeLinear(mq, s, wz)
        b = Conv(md, second)
        gate = HardSigmoid<alpha=0.25>(b)
        gq = QuantizeLinear(gate, t)
        gd = DequantizeLinear(gq, t)
        gated = Mul(ad, gd)
        q = QuantizeLinear(gated, s, wz)
        d = DequantizeLinear(q, s, wz)
        c = HardSigmoid<alpha=0.25>(d)
        cq = QuantizeLinear(c, t)
        cd = DequantizeLinear(cq, t)
        swish = Mul(d, cd)
        y = QuantizeLinear(swish, s, wz)
      })");
}

TEST(FastQuantized, RearrangingBetweenEqualPairsLeavesOneProduct) {
  expect_kernels("formula, integer product", R"(
      (float[2,9,24] x, T wz) => (float[2,3,9,9] y) <float s = {0.25}, int64[4] heads = {2, 9, 3, 8}> {
        bytes = QuantizeLinear(x, s, wz)
        floats = DequantizeLinear(bytes, s, wz)
        split = Reshape(floats, heads)
        q = QuantizeLinear(split, s, wz)
        d = DequantizeLinear(q, s, wz)
        queries = Transpose<perm=[0,2,1,3]>(d)
        keys = Transpose<perm=[0,2,3,1]>(d)
        y = MatMul(queries, keys)
      })");
}

TEST(FastQuantized, ALargeInvertedResidualIsOneStep) {
  expect_kernels("transpose, integer separable, transpose", R"(
      (T[2,5,43,50] x, int8[64,5,1,1] w, int8[64,1,3,1] wv, int8[5,64,1,1] wu, T wz) => (T[2,5,43,50] y)
      <float s = {0.03125}, float t = {0.00390625}> {
        floats = DequantizeLinear(x, s, wz)
        expand = DequantizeLinear(w, t)
        depthwise = DequantizeLinear(wv, t)
        project = DequantizeLinear(wu, t)
        a = Conv(floats, expand)
        aq = QuantizeLinear(a, s, wz)
        ad = DequantizeLinear(aq, s, wz)
        b = Abs(ad)
        bq = QuantizeLinear(b, s, wz)
        bd = DequantizeLinear(bq, s, wz)
        c = Conv<group=64, pads=[1,0,1,0]>(bd, depthwise)
        cq = QuantizeLinear(c, s, wz)
        cd = DequantizeLinear(cq, s, wz)
        d = Conv(cd, project)
        y = QuantizeLinear(d, s, wz)
      })");
}

TEST(FastQuantized, AttentionWithRoundedScoresAndWeights) {
  expect_kernels("integer product, softmax, integer product", R"(
      (T[2,7,8] q, T[2,8,20] k, T[2,20,8] v, float[1,1,20] mask, T wz) => (float[2,7,8] y)
      <float s = {0.125}, float root = {4}, float step = {0.0078125}> {
        queries = DequantizeLinear(q, s, wz)
        keys = DequantizeLinear(k, s, wz)
        values = DequantizeLinear(v, s, wz)
        scores = MatMul(queries, keys)
        scaled = Div(scores, root)
        masked = Add(scaled, mask)
        shares = Softmax(masked)
        bytes = QuantizeLinear(shares, step)
        rounded = DequantizeLinear(bytes, step)
        y = MatMul(rounded, values)
      })");
}

TEST(FastQuantized, OnlyLongSequencesGetTheirScoresFromTheAttentionStep) {
  const auto graph = [](int keys) {
    return fmt::format(R"(
        (float[2,5,8] q, float[2,8,{0}] k, float[2,{0},8] u) => (y) <float s = {{0.01}}, int8 z = {{3}}> {{
          qq = QuantizeLinear(q, s, z)
          queries = DequantizeLinear(qq, s, z)
          kq = QuantizeLinear(k, s, z)
          keys = DequantizeLinear(kq, s, z)
          scores = MatMul(queries, keys)
          shares = Softmax(scores)
          y = MatMul(shares, u)
        }})",
                       keys);
  };
  EXPECT_TRUE(runs_as("QuantizeLinear QuantizeLinear DequantizeLinear+DequantizeLinear+MatMul Softmax MatMul",
                      graph(20)));
  EXPECT_TRUE(runs_as("QuantizeLinear+DequantizeLinear QuantizeLinear+DequantizeLinear MatMul+Softmax+MatMul",
                      graph(600)));
}

TEST(FastQuantized, ANormalizationQuantizesItsRows) {
  expect_kernels("normalize rows", R"(
      (float[11,21] x, float[21] w, T wz) => (T[11,21] y) <float s = {1.7}> {
        normalized = LayerNormalization(x, w)
        y = QuantizeLinear(normalized, s, wz)
      })");
}

TEST(FastQuantized, ParametersAlongAnAxis) {
  expect_same_bits(R"(
      (float[2,3,21] x, T[3] wz) => (T q, float y) <float[3] s = {0.3, 2, 0.01}> {
        q = QuantizeLinear(x, s, wz)
        y = DequantizeLinear(q, s, wz)
      })",
                   true);
}

TEST(FastQuantized, MicrosoftLayersBroadcastAndJoinProducts) {
  expect_same_bits(R"(
      (T[2,19,8] x, T[8] row, T[19,1] column, T one, int8[8,8] w, T wa, int8 wz) => (T a, T b, T c, T d, T e, T f)
      <float s = {0.02}, float t = {0.05}, int64[2] flat = {38, 8}> {
        a = com.microsoft.QLinearAdd(row, s, wa, x, t, wa, t, wa)
        b = com.microsoft.QLinearMul(x, s, wa, column, t, wa, t, wa)
        c = com.microsoft.QLinearMul(x, s, wa, one, t, wa, t, wa)
        product = QLinearMatMul(x, s, wa, w, s, wz, t, wa)
        d = com.microsoft.QLinearAdd(x, s, wa, product, t, wa, t, wa)
        keys = Transpose<perm=[0,2,1]>(x)
        e = QLinearMatMul(x, s, wa, keys, s, wa, t, wa)
        rows = Reshape(x, flat)
        f = com.microsoft.QGemm<transB=1>(rows, s, wa, w, s, wz, "", t, wa)
      })");
}

TEST(FastQuantized, MicrosoftLayers) {
  expect_same_bits(R"(
      (T[2,19,5,6] x, T[2,19,5,6] u, T wa, T wb) => (T sum, T product, T leaky, T joined, T mean, T all, T both)
      <float s = {0.02}, float t = {0.05}> {
        sum = com.microsoft.QLinearAdd(x, s, wa, u, t, wb, t, wa)
        product = com.microsoft.QLinearMul(x, s, wa, u, t, wb, t, wa)
        leaky = com.microsoft.QLinearLeakyRelu<alpha=0.2>(x, s, wa, t, wb)
        joined = com.microsoft.QLinearConcat<axis=2>(t, wa, x, s, wb, u, t, wa)
        mean = com.microsoft.QLinearAveragePool<kernel_shape=[3,2], pads=[1,1,1,0]>(x, s, wa, s, wa)
        all = com.microsoft.QLinearGlobalAveragePool(x, t, wa, s, wb)
        both = com.microsoft.QLinearConcat<axis=1>(t, wa, mean, s, wb, u, t, wa)
      })");
}

}  // namespace
}  // namespace nnferry
