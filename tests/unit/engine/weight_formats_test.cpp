#include <fmt/format.h>

#include <cmath>
#include <random>

#include "formats/onnx_text/onnx_text.h"
#include "interp/interpreter.h"
#include "kernels/simd/instruction_set.h"
#include "support/agreement.h"
#include "verify/outputs/compare.h"

namespace nnferry {
namespace {

// Integers of the whole range. Floats are whole numbers up to 127, which bfloat16 holds exactly, and so does
// int8 in blocks, since every eighth is 127. The first letter of a name makes exceptions: "r" for any floats,
// "h" for those that only float16 holds, and "i" for indices.
Tensor drawn_for_formats(const Port& port) {
  static std::minstd_rand random;
  Ints shape;
  for (const DeclaredDim& dim : port.declared.type.shape.value()) shape.push_back(dim.size.value());
  const std::string& name = port.value->name();
  const char kind = name[name.starts_with('w') && name.size() > 1 ? 1 : 0];
  if (kind == 'r') return seeded(shape);
  if (kind == 'h') return seeded(shape).cast(DType::kFloat16).cast(DType::kFloat);
  std::vector<int32_t> values(element_count(shape));
  for (size_t i = 0; i < values.size(); ++i) {
    const auto number = static_cast<int32_t>(random() % 255) - 127;
    values[i] = kind == 'i' ? number % 16 : i % shape.back() % 8 == 0 ? 127 : number;
  }
  return Tensor::of(shape, std::move(values)).cast(port.declared.type.dtype);
}

// Inputs whose name starts with "w" are constants.
struct WeightedModel {
  std::shared_ptr<Model> model;
  Feeds feeds;

  explicit WeightedModel(const std::string& graph)
      : model(std::make_shared<Model>(
            parse_onnx_text(R"(<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]> g )" + graph))) {
    for (size_t position = model->graph->inputs().size(); position-- > 0;) {
      const Port port = model->graph->inputs()[position];
      if (port.value->name().starts_with('w')) {
        model->graph->set_initializer(port.value, StoredTensor{drawn_for_formats(port)});
        model->graph->remove_input(position);
      } else {
        feeds.push_back({port.value->name(), drawn_for_formats(port)});
      }
    }
  }

  std::string kernels_of(const Session& session) const {
    std::string names;
    for (const StepProfile& step : session.profile(feeds).steps) names += step.kernel + ";";
    return names;
  }
};

// M stands for numbers of rows that take each path. Two threads run it, on every instruction set.
void expect_kernel(const std::string& kernel, const std::string& graph) {
  for (const char* rows : {"1", "5", "14"}) {
    std::string text = graph;
    const size_t at = text.find("[M");
    if (at != std::string::npos) text.replace(at + 1, 1, rows);
    const WeightedModel weighted(text);
    const std::string taken = weighted.kernels_of(Session(weighted.model));
    ASSERT_NE(taken.find(kernel), std::string::npos) << taken << text;
    ASSERT_EQ(taken.find("reference"), std::string::npos) << taken << text;
    for (const std::string& set : kernels::instruction_sets()) {
      const kernels::ScopedInstructionSet scope(set);
      ASSERT_TRUE(agrees(Session(weighted.model, {.threads = 2}), *weighted.model, weighted.feeds))
          << set << text;
    }
    if (at == std::string::npos) return;
  }
}

TEST(WeightFormats, HalvesStayHalves) {
  expect_kernel("float16 weights",
                "(float[M,37] r, float16[37,70] w) => (y) { c = Cast<to=1>(w) y = MatMul(r, c) }");
  expect_kernel("bfloat16 weights", R"((float[M,1171] r, bfloat16[19,1171] w, float[19] wb) => (y) {
      c = Cast<to=1>(w) g = Gemm<transB=1, alpha=0.5>(r, c, wb) y = Relu(g) })");
  expect_kernel("bfloat16 weights", R"((float[M,24] x, bfloat16[16,24] w) => (y) {
      t = Transpose(w) c = Cast<to=1>(t) y = MatMul(x, c) })");
}

TEST(WeightFormats, FloatsAreNarrowedOnlyIfNoBitIsLost) {
  expect_kernel("bfloat16 weights", "(float[2,257] r, float[257,256] w) => (y) { y = MatMul(r, w) }");
  expect_kernel("gemm, float16 weights",
                "(float[2,257] r, float[256,257] wh) => (y) { y = Gemm<transB=1>(r, wh) }");
  expect_kernel("gemm;", "(float[2,1031] r, float[1031,64] wr) => (y) { y = MatMul(r, wr) }");
}

TEST(WeightFormats, LargeFloatProductsArePaired) {
  if (!kernels::running_processor().has_spare_adders) GTEST_SKIP() << "the processor has no spare adders";
  expect_kernel("gemm in pairs", R"((float[M,2100] r, float[131,2100] wr, float[131] wb) => (y) {
      g = Gemm<transB=1, alpha=0.5>(r, wr, wb) y = Sigmoid(g) })");
  expect_kernel("gemm;", "(float[3,96] r, float[96,128] wr) => (y) { y = MatMul(r, wr) }");
  expect_kernel("gemm in pairs", "(float[30,256] r, float[256,256] wh) => (y) { y = MatMul(r, wh) }");
  expect_kernel("gemm, float16 weights", R"((float[30,256] r, float[1,1,1,2] keys, float[1,1,1,2] values,
      float[256,256] wh) => (y) { y = MatMul(r, wh) })");
  expect_kernel("convolution in pairs", R"((float[1,24,3,4] r, float[128,24,2,2] wr) => (y) {
      c = Conv<pads=[1,0,0,1]>(r, wr) n = Neg(c) y = Concat<axis=1>(c, n) })");
}

TEST(WeightFormats, DequantizedMatricesStayQuantized) {
  const auto expect = [](const std::string& operands, const std::string& attributes,
                         const std::string& inputs) {
    expect_kernel("quantized weights", fmt::format(R"((float[M,41] r, {}) => (y) {{
        d = DequantizeLinear{}({}) y = MatMul(r, d) }})",
                                                   operands, attributes, inputs));
  };
  expect("int8[41,70] w, float[1] wr", "", "w, wr");
  expect("uint8[41,17] w, float[17] wr, uint8[17] wz", "<axis=1>", "w, wr, wz");
  expect("int4[41,17] w, float[3,17] wr, int4[3,17] wz", "<axis=0, block_size=16>", "w, wr, wz");
  expect("int8[41,17] w, float[3,17] ws", "<axis=0, block_size=16>", "w, ws");
  expect("uint4[41,17] w, float[3,17] wr", "<axis=0, block_size=16>", "w, wr");
  expect_kernel("quantized weights", R"((float[M,1201] r, int4[17,1201] w, float[17,5] wr) => (y) {
      d = DequantizeLinear<axis=1, block_size=256>(w, wr) t = Transpose(d) y = MatMul(r, t) })");
  // Over a megabyte is packed in several parts.
  expect_kernel("quantized weights", R"((float[1,1100] r, int8[1100,1000] w, float[1] wr) => (y) {
      d = DequantizeLinear(w, wr) p = MatMul(r, d) y = Gemm<transB=1>(p, d) })");
  // A scale for each channel has no compact format.
  expect_kernel("gemm;", R"((float[M,8] r, int8[8,16] w, float[8] wr) => (y) {
      d = DequantizeLinear<axis=0>(w, wr) y = MatMul(r, d) })");
}

TEST(WeightFormats, BlocksOfOnnxRuntime) {
  const auto expect = [](const std::string& kernel, int bits, int level, const std::string& zero_points) {
    expect_kernel(kernel,
                  fmt::format(R"((float[M,75] x, uint8[67,3,{}] w, float[67,3] wr, float[67] wb {}) => (y) {{
        y = com.microsoft.MatMulNBits<K=75, N=67, bits={}, block_size=32, accuracy_level={}>(x, w, wr, {}, "", wb) }})",
                              4 * bits, zero_points.empty() ? "" : ", " + zero_points + " wz", bits, level,
                              zero_points.empty() ? "\"\"" : "wz"));
  };
  expect("quantized weights", 4, 0, "");
  expect("quantized weights", 2, 0, "uint8[67,1]");
  expect("quantized weights", 8, 0, "uint8[67,3]");
  expect("quantized weights", 4, 4, "float[67,3]");
  expect("gemm, ", 4, 4, "");
  expect("gemm, ", 8, 4, "");
  expect("gemm, ", 8, 4, "uint8[67,3]");
  expect("gemm, ", 4, 4, "uint8[67,2]");
  expect_kernel("gemm, ", R"((float[M,32] x, uint8[9,2,8] w, float[9,2] ws) => (y) {
      y = com.microsoft.MatMulNBits<K=32, N=9, bits=4, block_size=16, accuracy_level=4>(x, w, ws) })");
  expect_kernel("quantized weights", R"((float[M,32] r, uint8[288] w, float[36] wr) => (y) {
      y = com.microsoft.MatMulBnb4<K=32, N=18, block_size=16, quant_type=1>(r, w, wr) })");
}

TEST(WeightFormats, AnInputThatIsNotFiniteSpoilsOnlyItsRow) {
  WeightedModel weighted(R"((float[3,32] x, uint8[16,1,16] w, float[16,1] wr) => (y) {
      y = com.microsoft.MatMulNBits<K=32, N=16, bits=4, block_size=32, accuracy_level=4>(x, w, wr) })");
  std::vector<float> x(96);
  x[3] = NAN;
  x[40] = INFINITY;
  const auto y = Session(weighted.model).run({{"x", Tensor::of({3, 32}, x)}}).front().tensor().as<float>();
  for (size_t i = 0; i < y.size(); ++i) EXPECT_TRUE(i < 32 ? !std::isfinite(y[i]) : y[i] == 0) << i;
}

TEST(WeightFormats, TablesAreReadWhereTheyAreStored) {
  expect_kernel("gather", "(int64[M] i, float[9,16] wr) => (y) { t = Transpose(wr) y = Gather(t, i) }");
  expect_kernel("gather blocks", R"((int32[M] i, int4[16,21] w, float[16,2] wr) => (y) {
      d = DequantizeLinear<axis=1, block_size=16>(w, wr) y = Gather(d, i) })");
  for (const char* table :
       {"uint8[9,12] w, uint8[9,1]", "int4[9,23] w, int4[9,2]", "uint4[9,23] w, uint4[9,2]"}) {
    for (const char* inputs : {"w, i, wr", "w, i, wr, wz"}) {
      expect_kernel("gather blocks", fmt::format(R"((int64[2,7] i, {} wz, float[9,2] wr) => (y) {{
          y = com.microsoft.GatherBlockQuantized<block_size=16>({}) }})",
                                                 table, inputs));
    }
  }
}

TEST(WeightFormats, SharedWeightsKeepEachNodesOwnFactors) {
  expect_kernel("gemm", R"((float[M,16] r, float[16,16] wr) => (y) {
      a = MatMul(r, wr) b = Gemm<alpha=0.5>(a, wr) c = Gemm<transB=1>(b, wr) y = MatMul(c, wr) })");
  expect_kernel("convolution", R"((float[1,4,9,9] r, float[4,4,3,3] wr) => (y) {
      a = Conv(r, wr) b = Conv<dilations=[2,2]>(a, wr) y = ConvTranspose<strides=[2,2]>(b, wr) })");
}

TEST(WeightFormats, SharedFiltersAreTransformedForEachStride) {
  const WeightedModel weighted(R"((float[1,64,8,8] r, float[1,64,56,56] r2, float[64,64,3,3] wr) => (y, z) {
      y = Conv<pads=[1,1,1,1]>(r, wr) z = Conv<pads=[1,1,1,1], strides=[2,2]>(r2, wr) })");
  EXPECT_TRUE(agrees(Session(weighted.model), *weighted.model, weighted.feeds));
}

TEST(WeightFormats, AnotherUserOfDeferredWeightsGetsThem) {
  const WeightedModel weighted(R"((float[16,16] r, int8[16,16] w, float[1] wr) => (y, z, n) {
      d = DequantizeLinear(w, wr) y = MatMul(r, d) z = Add(r, d) c = Concat<axis=0>(r, d) n = NonZero(c) })");
  EXPECT_TRUE(agrees(Session(weighted.model), *weighted.model, weighted.feeds));
}

TEST(Bfloat16Products, AreExactForFactorsThatItHolds) {
  if (!kernels::dot_products().bfloat16) GTEST_SKIP() << "the processor has no bfloat16 instructions";
  for (const char* graph : {
           "(float[13,2405] x, float[2405,17] w, float[17] wr) => (y) { p = MatMul(x, w) y = Add(p, wr) }",
           "(float[250,17] x, float16[70,17] w) => (y) { c = Cast<to=1>(w) y = Gemm<transB=1>(x, c) }",
           "(float[2,3,11,12] x, float[24,3,3,3] w) => (y) { y = Conv<strides=[2,2], pads=[1,1,2,2]>(x, w) }",
           R"((float[1,10,9,9] x, float[40,5,2,3] w) => (y) {
               y = Conv<group=2, dilations=[1,2], pads=[0,1,1,0]>(x, w) })",
           "(float[1,160,5,5] x, float[130,160,1,1] w) => (y) { c = Conv<strides=[2,2]>(x, w) y = Relu(c) }",
       }) {
    const WeightedModel weighted(graph);
    const Session session(weighted.model, {.threads = 2, .precision = EnginePrecision::kBfloat16});
    EXPECT_NE(weighted.kernels_of(session).find("in bfloat16"), std::string::npos) << graph;
    EXPECT_TRUE(agrees(session, *weighted.model, weighted.feeds)) << graph;
  }
}

TEST(Bfloat16Products, LeaveSmallWindowConvolutionsInFloat32) {
  for (const char* graph : {
           "(float[1,3,12,12] r, float[16,3,3,3] wr) => (y) { y = Conv<strides=[2,2]>(r, wr) }",
           "(float[1,1,12,12] r, float[32,1,5,5] wr) => (y) { y = Conv(r, wr) }",
       }) {
    const WeightedModel weighted(graph);
    const Session session(weighted.model, {.precision = EnginePrecision::kBfloat16});
    EXPECT_EQ(weighted.kernels_of(session).find("in bfloat16"), std::string::npos) << graph;
    EXPECT_TRUE(agrees(session, *weighted.model, weighted.feeds)) << graph;
  }
}

TEST(Bfloat16Products, TakeDecodedBlocks) {
  const WeightedModel weighted(R"((float[9,1171] x, int8[1171,70] w) => (y) {
      s = Constant<value_float=0.25>() d = DequantizeLinear(w, s) y = MatMul(x, d) })");
  const Session session(weighted.model, {.precision = EnginePrecision::kBfloat16});
  EXPECT_TRUE(agrees(session, *weighted.model, weighted.feeds));
}

TEST(Bfloat16Products, KeepGeluWithinItsBound) {
  std::vector<float> x = {NAN, INFINITY, 1e4F, -1e4F};
  for (int step = -252; step < 256; ++step) x.push_back(static_cast<float>(step) / 32);
  const auto model = seeded_model(R"((float[512,1] x) => (y) {
      s = Constant<value_ints=[16, 16]>() w = ConstantOfShape<value=float[1] {0.0625}>(s)
      r = Constant<value_ints=[512, 16]>() e = Expand(x, r) p = MatMul(e, w) y = Gelu(p) })",
                                  20);
  const Feeds feeds = {{"x", Tensor::of({512, 1}, x).cast(DType::kBfloat16).cast(DType::kFloat)}};
  const auto y =
      Session(model, {.precision = EnginePrecision::kBfloat16}).run(feeds).front().tensor().as<float>();
  EXPECT_TRUE(std::isnan(y[0]) && std::isinf(y[16]));
  for (size_t i = 2; i < x.size(); ++i) {
    const double given = feeds[0].datum.tensor().as<float>()[i];
    EXPECT_NEAR(y[16 * i], given / 2 * std::erfc(-given / std::sqrt(2)), 2e-4) << given;
  }
}

TEST(Bfloat16Products, AreUsedOnlyOnRequestAndWhereTheProcessorHasThem) {
  const WeightedModel weighted(R"((float[1,16,36,36] r, float[64,16,1,1] wr1, float[64,1,3,3] wr2,
      float[16,64,1,1] wr3) => (y) { a = Conv(r, wr1) b = Conv<group=64>(a, wr2) y = Conv(b, wr3) })");
  const Datum expected = Interpreter(*weighted.model).run(weighted.feeds).front();
  for (const std::string& set : kernels::instruction_sets()) {
    const kernels::ScopedInstructionSet scope(set);
    const Session session(weighted.model, {.precision = EnginePrecision::kBfloat16});
    const bool is_rounded = kernels::dot_products().bfloat16;
    EXPECT_EQ(session.precision() == EnginePrecision::kBfloat16, is_rounded) << set;
    const Comparison comparison = compare(expected, session.run(weighted.feeds).front());
    // Each of four factors is rounded by up to 2^-9.
    EXPECT_LT(comparison.largest_error, (is_rounded ? 0x1p-7 : 1e-5) * comparison.peak) << set;
    EXPECT_EQ(comparison.largest_error > 1e-4 * comparison.peak, is_rounded) << set;
  }
  EXPECT_TRUE(agrees(Session(weighted.model), *weighted.model, weighted.feeds));
}

}  // namespace
}  // namespace nnferry
