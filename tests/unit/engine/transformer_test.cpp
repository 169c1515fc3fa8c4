#include <cmath>

#include "support/agreement.h"
#include "support/errors.h"

namespace nnferry {
namespace {

// The kernels of a run that agrees with the interpreter.
std::string kernels_of_nodes(const std::string& inputs, const std::string& nodes, int opset = 17,
                             const std::string& more_outputs = "") {
  const auto model = seeded_model("(" + inputs + ") => (float y" + more_outputs + ") {" + nodes + "}", opset);
  const Session session(model);
  const Feeds feeds = seeded_feeds(*model);
  EXPECT_TRUE(agrees(session, *model, feeds)) << nodes;
  std::string kernels;
  for (const StepProfile& step : session.profile(feeds).steps)
    kernels += (kernels.empty() ? "" : ", ") + step.kernel;
  return kernels;
}

bool has(const std::string& kernels, const std::string& name) {
  return kernels.find(name) != std::string::npos;
}

TEST(FreeProducts, BroadcastAndVectors) {
  for (const std::string inputs :
       {"float[2,1,3,5] a, float[4,5,19] b", "float[5] a, float[2,5,4] b", "float[2,3,5] a, float[5] b",
        "float[5] a, float[5] b", "float[2,3,1,5] a, float[5,4] b", "float[2,3,7,5] a, float[2,1,5,4] b",
        "float[3,1] a, float[2,1,1] b", "float[300,70] a, float[70,130] b",
        "float[2,300] a, float[300,1000] b"}) {
    EXPECT_EQ(kernels_of_nodes(inputs, "y = MatMul(a, b)"), "strided gemm") << inputs;
  }
  EXPECT_EQ(kernels_of_nodes("float[3,5] w, float[2,5,4] b", "y = MatMul(w, b)"), "strided gemm");
}

TEST(FreeProducts, TransposesAreReadInPlace) {
  const std::string nodes = "c = Transpose<perm=[1,2,0]>(a) d = Transpose(b) y = MatMul(c, d)";
  EXPECT_EQ(kernels_of_nodes("float[5,2,7] a, float[4,5] b", nodes), "strided gemm");
  EXPECT_EQ(kernels_of_nodes("float[5,2,1] a, float[4,5,2] b", nodes), "strided gemm");
  EXPECT_NE(kernels_of_nodes("float[5,2,7] a, float[4,5] b", nodes, 17, ", float d"), "strided gemm");
}

TEST(FreeProducts, Gemm) {
  EXPECT_EQ(kernels_of_nodes("float[5,3] a, float[4,5] b, float[3,1] c",
                             "y = Gemm<transA=1, transB=1, alpha=0.5, beta=-2.0>(a, b, c)"),
            "strided gemm");
  EXPECT_EQ(kernels_of_nodes("float[3,5] a, float[5,4] b, float c", "y = Gemm(a, b, c)"), "strided gemm");
}

TEST(Rowwise, SoftmaxAlongAnyAxis) {
  const std::string x = "float[2,3,4,5] x";
  EXPECT_EQ(kernels_of_nodes(x, "y = Softmax(x)"), "softmax");
  EXPECT_EQ(kernels_of_nodes(x, "y = LogSoftmax(x)", 11), "softmax");
  for (const std::string axis : {"0", "1", "-2"}) {
    EXPECT_EQ(kernels_of_nodes(x, "y = Softmax<axis=" + axis + ">(x)"), "transpose, softmax, transpose");
  }
}

TEST(Rowwise, Normalizations) {
  const std::string x = "float[2,3,3] x, float[3] w, float[3,3] w2, float[1,3,3] b";
  EXPECT_EQ(kernels_of_nodes(x, "y = LayerNormalization(x, w, w)"), "normalize rows");
  EXPECT_EQ(kernels_of_nodes(x, "y = LayerNormalization<axis=1>(x, w2, b)"), "normalize rows");
  EXPECT_EQ(kernels_of_nodes(x, "y = RMSNormalization(x, w)", 23), "normalize rows");
  EXPECT_EQ(kernels_of_nodes(x, "y = LayerNormalization(x, w2)"), "reference");
  EXPECT_EQ(kernels_of_nodes(x, "y, mean = LayerNormalization(x, w)", 17, ", float mean"), "reference");
}

TEST(Rowwise, WrittenNormalization) {
  const auto along = [](const std::string& axis) {
    return "eps = Constant<value_float=0.01>() m = ReduceMean<axes=[" + axis +
           "]>(x) d = Sub(x, m) q = Mul(d, d) u = ReduceMean<axes=[" + axis +
           "]>(q) e = Add(u, eps) s = Sqrt(e) n = Div(d, s) ";
  };
  const std::string x = "float[2,3,5] x, float[5] w, float[5] wb";
  const std::string affine = "p = Mul(n, w) y = Add(p, wb)";
  EXPECT_EQ(kernels_of_nodes(x, along("-1") + affine), "normalize rows");
  EXPECT_EQ(kernels_of_nodes(x, along("1") + "y = Identity(n)"), "transpose, normalize rows, transpose");
  EXPECT_FALSE(has(kernels_of_nodes(x, along("1") + affine), "normalize rows"));
  EXPECT_FALSE(has(kernels_of_nodes(x, along("2") + affine, 17, ", float s"), "normalize rows"));
}

TEST(Rowwise, Gather) {
  const std::string indices = "i = Constant<value = int64[2,2] {2,-3,0,1}>() ";
  EXPECT_EQ(kernels_of_nodes("float[2,3,5] x", indices + "y = Gather<axis=-2>(x, i)"), "rearrange");
  EXPECT_EQ(kernels_of_nodes("float[3,5] w, int32[4] i", "y = Gather(w, i)"), "gather");
  const Session session(seeded_model("(float[3,5] w, int64[1] i) => (float y) { y = Gather(w, i) }"));
  for (const int64_t index : {3, -4}) {
    EXPECT_TRUE(fails_with("is outside [-3, 2]", [&] {
      session.run({{"i", Tensor::vector<int64_t>({index})}});
    }));
  }
}

TEST(WrittenActivations, GeluJoinsTheProduct) {
  const std::string nodes =
      "root = Constant<value_float=1.4142135>() one = Constant<value_float=1.0>() "
      "half = Constant<value_float=0.5>() p = MatMul(x, w) a = Div(p, root) e = Erf(a) s = Add(e, one) "
      "t = Mul(p, s) y = Mul(t, half)";
  EXPECT_EQ(kernels_of_nodes("float[7,5] x, float[5,19] w", nodes), "gemm");
  EXPECT_NE(kernels_of_nodes("float[7,5] x, float[5,19] w", nodes, 17, ", float p"), "gemm");
  EXPECT_NE(kernels_of_nodes("float[7,5] x, float[5,19] w", nodes, 17, ", float e"), "gemm");
}

TEST(Attention, WrittenOut) {
  const std::string inputs = "float[2,9,3,4] q, float[2,9,3,4] k, float[2,9,3,5] u, float w, ";
  const auto nodes = [](const std::string& scoring, const std::string& axis = "-1") {
    return "qt = Transpose<perm=[0,2,1,3]>(q) kt = Transpose<perm=[0,2,3,1]>(k) "
           "ut = Transpose<perm=[0,2,1,3]>(u) " +
           scoring + " p = Softmax<axis=" + axis + ">(s) o = MatMul(p, ut) y = Transpose<perm=[2,0,1,3]>(o)";
  };
  const std::string after = "a = MatMul(qt, kt) b = Mul(w, a) s = Add(mask, b)";
  for (const std::string mask : {"float[2,1,1,9] mask", "float[9,9] mask", "float[9] mask"}) {
    EXPECT_EQ(kernels_of_nodes(inputs + mask, nodes(after)), "attention");
  }
  const std::string all = inputs + "float[9] mask";
  EXPECT_EQ(kernels_of_nodes(all, nodes("a = Mul(qt, w) b = Mul(kt, w) s = MatMul(a, b)")), "attention");
  EXPECT_FALSE(has(kernels_of_nodes(inputs + "float[9,1] mask", nodes(after)), "attention"));
  EXPECT_FALSE(has(kernels_of_nodes(all, nodes(after, "2")), "attention"));
  EXPECT_FALSE(has(kernels_of_nodes(all, nodes(after), 17, ", float p"), "attention"));
}

TEST(Attention, WrittenOutWithSharedKeys) {
  EXPECT_EQ(kernels_of_nodes("float[3,130,16] q, float[16,70] k, float[2,1,70,8] u",
                             "s = MatMul(q, k) p = Softmax(s) y = MatMul(p, u)"),
            "attention");
}

TEST(Attention, WrittenOutOverViews) {
  const std::string attend =
      "t = Transpose<perm=[0,1,3,2]>(k) s = MatMul(q, t) p = Softmax(s) y = MatMul(p, u)";
  EXPECT_EQ(kernels_of_nodes("float[2,3,7,12] x", "q, k, u = Split<axis=3>(x) " + attend), "attention");
  // The keys repeat in pairs, and the values in threes.
  EXPECT_EQ(
      kernels_of_nodes("float[1,6,5,4] q, float[1,3,1,7,4] a, float[1,2,1,7,4] b",
                       "twice = Constant<value_ints=[2,1,1]>() thrice = Constant<value_ints=[3,1,1]>() "
                       "to = Constant<value_ints=[1,6,7,4]>() c = Expand(a, twice) d = Expand(b, thrice) "
                       "k = Reshape(c, to) u = Reshape(d, to) " +
                           attend),
      "rearrange, attention");
}

TEST(Attention, NanAndInfinitiesStayWhereTheyBelong) {
  for (const std::string nodes :
       {"t = Transpose<perm=[0,1,3,2]>(k) a = MatMul(q, t) s = Add(a, m) p = Softmax(s) y = MatMul(p, u)",
        "t = Transpose<perm=[0,1,3,2]>(k) a = MatMul(q, t) s = Add(a, m) p = Softmax(s) n = IsNaN(p) "
        "z = Constant<value_float=0.0>() c = Where(n, z, p) y = MatMul(c, u)",
        "y = Attention<is_causal=1>(q, k, u, m)"}) {
    const auto model = seeded_model(
        "(float[1,2,5,3] q, float[1,2,5,3] k, float[1,2,5,3] u, float[5,5] m) => (float y) {" + nodes + "}",
        23);
    const Session session(model);
    for (size_t input = 0; input < 4; ++input) {
      for (const float extreme : {NAN, INFINITY, -INFINITY}) {
        Feeds feeds = seeded_feeds(*model);
        auto& [name, datum] = feeds[input];
        std::vector<float> values = datum.tensor().as<float>().copy();
        values[0] = values[7] = extreme;
        datum = Tensor::of(datum.tensor().shape(), std::move(values));
        EXPECT_TRUE(agrees(session, *model, feeds)) << extreme << " in " << name << " of " << nodes;
      }
    }
  }
}

TEST(Attention, TheBitsDoNotDependOnTheThreads) {
  const auto model =
      seeded_model(R"((float[131,150] x, float[150,333] k, float[333,150] u, float[333] g) => (float y) {
    s = MatMul(x, k) p = Softmax(s) a = MatMul(p, u) b = MatMul(a, k) y = LayerNormalization(b, g) })");
  const Feeds feeds = seeded_feeds(*model);
  const auto on = [&](int threads) { return Session(model, {.threads = threads}).run(feeds)[0].tensor(); };
  EXPECT_TRUE(identical(on(1), on(3)));
}

TEST(Attention, TheOperator) {
  const std::string packed = "float[2,5,12] q, float[2,7,6] k, float[2,7,10] u, ";
  const std::string op = "Attention<q_num_heads=4, kv_num_heads=2, is_causal=1>";
  EXPECT_EQ(kernels_of_nodes(packed + "float[4,5,7] m", "y = " + op + "(q, k, u, m)", 23), "attention");
  EXPECT_EQ(kernels_of_nodes(packed + "float m",
                             "n = Constant<value_ints=[3,7]>() y = " + op + "(q, k, u, , , , n)", 24),
            "attention");
  EXPECT_EQ(kernels_of_nodes(packed + "float[2,2,3,3] pk, float[2,2,3,5] pu",
                             "y, all = " + op + "(q, k, u, , pk, pu)", 23, ", float all"),
            "append rows, append rows, attention");
  EXPECT_EQ(kernels_of_nodes(
                "float[1,2,2,4] q, float[1,1,3,4] k",
                "m = Constant<value = bool[2,3] {0,0,0,1,0,1}>() y = Attention<scale=2.0>(q, k, k, m)", 23),
            "mask, attention");
  for (const std::string queries : {"float[1,4,1,4] q", "float[1,4,90,4] q"}) {
    const std::string inputs = queries + ", float[1,2,80,4] k, float[77] m, float[1] m1";
    EXPECT_EQ(
        kernels_of_nodes(
            inputs, "y = Attention<softcap=0.5, left_window_size=3, right_window_size=1>(q, k, k, m)", 25),
        "attention");
    EXPECT_EQ(kernels_of_nodes(inputs, "y = Attention(q, k, k, m1)", 23), "rearrange, attention");
  }
}

TEST(Attention, OnnxRuntimesWithProjection) {
  const std::string inputs = "float[2,5,6] x, float[6,24] w, float[24] wb, ";
  const std::string op = "com.microsoft.Attention<num_heads=2, unidirectional=1>";
  // The first query of the second item sees only padding.
  const std::string flags = "m = Constant<value = int32[2,7] {1,1,1,1,1,0,0, 0,0,0,1,1,1,1}>() ";
  const std::string exact =
      "com.microsoft.Attention<num_heads=2, unidirectional=1, mask_filter_value=-3.4028235e38>";
  EXPECT_EQ(kernels_of_nodes(inputs + "float[2,2,2,2,4] past",
                             flags + "y, all = " + exact + "(x, w, wb, m, past)", 17, ", float all"),
            "gemm, append rows, append rows, mask, attention");
  EXPECT_EQ(kernels_of_nodes(inputs + "float[2,2,2,0,4] past", "y = " + op + "(x, w, wb, , past)"),
            "gemm, attention");
  for (const std::string ends : {"int32[2] {5,2}", "int32[4] {5,4,0,2}"}) {
    EXPECT_EQ(
        kernels_of_nodes(inputs + "float[1,2,5,1] b", "m = Constant<value = " + ends +
                                                          ">() y = com.microsoft.Attention<num_heads=2, "
                                                          "qkv_hidden_sizes=[6,6,12]>(x, w, wb, m, , b)"),
        "gemm, rearrange, mask, attention");
  }
  EXPECT_EQ(kernels_of_nodes("float[2,5,6] x, float[6,24] m", "y = " + op + "(x, m)"),
            "strided gemm, attention");
}

TEST(Attention, OnnxRuntimesMultiHead) {
  const std::string op = "com.microsoft.MultiHeadAttention<num_heads=2, scale=0.7>";
  EXPECT_EQ(
      kernels_of_nodes("float[2,5,8] q, float[2,3,8] k, float[2,3,6] u, float[1,2,5,4] b, float[2,2,1,4] pk, "
                       "float[2,2,1,3] pu",
                       "y, all = " + op + "(q, k, u, , , b, pk, pu)", 17, ", float all"),
      "append rows, append rows, attention");
  EXPECT_EQ(kernels_of_nodes("float[2,5,8] q, float[2,2,3,4] k", "y = " + op + "(q, k, k)"), "attention");
  EXPECT_EQ(
      kernels_of_nodes("float[2,5,8] q, float[2,9,8] k, float[24] wb",
                       "y = com.microsoft.MultiHeadAttention<num_heads=2, unidirectional=1>(q, k, k, wb)"),
      "elementwise, elementwise, elementwise, attention");
  EXPECT_EQ(kernels_of_nodes("float[2,5,2,3,4] all", "y = " + op + "(all)"), "attention");
  EXPECT_EQ(kernels_of_nodes("float[2,5,8] q, float[2,3,2,2,4] both", "y = " + op + "(q, both)"),
            "attention");
}

TEST(Tokens, Rotation) {
  const std::string inputs =
      "float[2,3,12] x, float[2,2,3,6] heads, float[5,2] w, float[5,2] w2, float[1,3,3] c, ";
  const std::string positions =
      "p = Constant<value = int64[2,3] {0,1,2,4,3,1}>() first = Constant<value_ints=[2]>() ";
  for (const std::string node :
       {"RotaryEmbedding<num_heads=2, rotary_embedding_dim=4>(x, w, w2, p)",
        "RotaryEmbedding<interleaved=1>(heads, c, s)", "com.microsoft.RotaryEmbedding(x, p, w, w2)",
        "com.microsoft.RotaryEmbedding(x, first, w, w2)"}) {
    EXPECT_EQ(kernels_of_nodes(inputs + "float[1,3,3] s", positions + "y = " + node, 23), "rotate pairs")
        << node;
  }
}

TEST(Tokens, CacheUpdate) {
  EXPECT_EQ(kernels_of_nodes("float[2,3,5,4] cache, float[2,3,2,4] rows",
                             "at = Constant<value_ints=[3,1]>() y = TensorScatter(cache, rows, at)", 24),
            "update cache");
}

TEST(Tokens, PlacesAreChecked) {
  const auto fails = [](const std::string& node, const std::string& message) {
    const auto model = seeded_model(
        "(float[1,2,4] x, float[3,2] w) => (float y) { at = Constant<value_ints=[2]>() y = " + node + "}",
        24);
    return fails_with(message, [&] { Session(model).run(seeded_feeds(*model)); });
  };
  EXPECT_TRUE(fails("TensorScatter(x, x, at)", "write index 2 is outside [0, 0]"));
  EXPECT_TRUE(fails("com.microsoft.RotaryEmbedding(x, at, w, w)", "position 3 is outside the 3 rows"));
  EXPECT_TRUE(fails("com.microsoft.RotaryEmbedding(x, at, w, w)", "node of 'y'"));
}

TEST(Tokens, OnnxRuntimesFusedLayers) {
  const std::string inputs =
      "float[2,3,5] x, float[4,5] w, float[3,5] w2, float[5] g, float[5] wg, float[5] wb, float[5,5] wm";
  EXPECT_EQ(
      kernels_of_nodes(inputs,
                       "ids = Constant<value = int32[2,3] {0,1,2,2,0,0}>() "
                       "y, count, sum = com.microsoft.EmbedLayerNormalization(ids, ids, w, w2, w, g, wb)",
                       17, ", float sum"),
      "gather, gather, elementwise, gather, elementwise, normalize rows");
  EXPECT_EQ(kernels_of_nodes(inputs, "y, a, b, sum = com.microsoft.SkipLayerNormalization(x, x, wg, wb, wg)",
                             17, ", float sum"),
            "elementwise, normalize rows");
  EXPECT_EQ(kernels_of_nodes(inputs, "y = com.microsoft.SkipSimplifiedLayerNormalization(x, x, wg, wb)"),
            "elementwise, normalize rows");
  EXPECT_EQ(kernels_of_nodes(inputs, "p = MatMul(x, wm) y = com.microsoft.FastGelu(p, wb)"), "gemm");
  for (const std::string terms : {"p, x", "x, p"}) {
    EXPECT_EQ(kernels_of_nodes(inputs,
                               "p = MatMul(x, wm) y, a, b, sum = com.microsoft.SkipLayerNormalization(" +
                                   terms + ", wg, wb, wg)",
                               17, ", float sum"),
              "gemm, normalize rows");
  }
  EXPECT_EQ(kernels_of_nodes(inputs,
                             "ids = Constant<value = int32[2,3] {0,1,2,1,1,0}>() "
                             "y, count = com.microsoft.EmbedLayerNormalization(ids, , w, w2, , g, wb, ids)",
                             17, ", int32 count"),
            "gather, gather, elementwise, normalize rows, mask");
}

}  // namespace
}  // namespace nnferry
