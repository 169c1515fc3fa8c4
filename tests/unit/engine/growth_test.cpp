#include <thread>

#include "base/tensors/spaced_bytes.h"
#include "interp/interpreter.h"
#include "support/agreement.h"
#include "support/errors.h"

namespace nnferry {
namespace {

// A layer over one new token `x`. Its inputs `past` and `past2` are fed from its second and third outputs.
struct Decoder {
  std::string name;
  std::string nodes;
  int opset = 17;
  Ints cache = {2, 2, 0, 16};
};

std::shared_ptr<const Model> model_of(const Decoder& decoder) {
  return seeded_model(R"(
      (float[2,1,8] x, int64[2,T] mask, past, past2, float[8,64] wq, float[8,32] wk, float[8,32] wv,
       float[8,96] wp, float[600,8] wc, float[600,8] ws, float[4] wsink) => (y, all, all2)
      <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] three = {3}, int64[2] middle = {1,2},
       int64[4] by_head = {2,-1,1,16}, int64[3] repeats = {2,2,2}, int64[2] heads = {2,4}, int64[1] size = {16},
       int64[1] end = {9223372036854775807}, int64[4] repeated = {2,4,-1,16}, float none = {0}, float low = {-10000}, float hidden = {-inf}> {
        q = MatMul(x, wq) k = MatMul(x, wk) u = MatMul(x, wv)
        )" + decoder.nodes +
                          "}",
                      decoder.opset);
}

const std::string kLengths = R"(
    count = ReduceSum<keepdims=0>(mask, one) before = Sub(count, one) last = Cast<to=6>(before)
    sizes = Shape(mask) length = Gather(sizes, one) total = Cast<to=6>(length) )";
const std::string kFlags = "flags = Cast<to=9>(mask) shown = Unsqueeze(flags, middle) ";
const std::string kGrouped = "y, all, all2 = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2, ";
// As PyTorch exports a cache, with its keys and values repeated for two heads each.
const std::string kConcat = kFlags + R"(
    qh = Reshape(q, by_head) kh = Reshape(k, by_head) uh = Reshape(u, by_head)
    same = Concat<axis=2>(past) all = Concat<axis=2>(same, kh) all2 = Concat<axis=-2>(past2, uh)
    sizes = Shape(all) length = Gather(sizes, two) wide = Concat<axis=0>(repeats, length, size)
    k5 = Unsqueeze(all, two) ke = Expand(k5, wide) merged = Concat<axis=0>(heads, length, size) kr = Reshape(ke, merged)
    whole = Slice(all2, zero, end, two) u5 = Unsqueeze(whole, two) ue = Expand(u5, wide) ur = Reshape(ue, repeated)
    cut = Slice(shown, zero, length, three)
    kt = Transpose<perm=[0,1,3,2]>(kr) product = MatMul(qh, kt) )";

const Decoder kPlainGrouped = {
    "grouped", kLengths + kGrouped + "do_rotary=1>(q, k, u, past, past2, last, total, wc, ws)"};

const Decoder kGrowing[] = {
    kPlainGrouped,
    {"grouped, with everything",
     kLengths + kFlags + "bias = Where(shown, none, low) packed = Concat<axis=2>(q, k, u) " + kGrouped +
         "local_window_size=3, softcap=2.0>(packed, , , past, past2, last, total, , , , bias, wsink)"},
    {"standard",
     kFlags +
         "y, all, all2 = Attention<q_num_heads=4, kv_num_heads=2, is_causal=1>(q, k, u, shown, past, past2)",
     23},
    {"multi-head",
     "flags = Cast<to=6>(mask) "
     "y, all, all2 = com.microsoft.MultiHeadAttention<num_heads=2, unidirectional=1>(k, k, u, , flags, , "
     "past, past2)"},
    {"projecting",
     "flags = Cast<to=6>(mask) y, all = com.microsoft.Attention<num_heads=2, unidirectional=1>(x, wp, , "
     "flags, past) "
     "y2, all2 = com.microsoft.Attention<num_heads=2>(x, wp, , , past2)",
     17,
     {2, 2, 2, 0, 16}},
    {"scaled dot product", kConcat + R"(
       term = Where(cut, none, hidden) scores = Add(product, term) p = Softmax(scores)
       bad = IsNaN(p) weights = Where(bad, none, p) y = MatMul(weights, ur))"},
    {"GPT-2", kConcat + "f = Cast<to=1>(product) scores = Where(cut, f, low) p = Softmax(scores) c = "
                        "Cast<to=1>(p) y = MatMul(c, ur)"},
};

// The second sequence is padded: its mask hides that many tokens.
Feeds feeds_after(const Tensor& past, const Tensor& past2, int64_t padding = 0) {
  const int64_t total = past.dim(-2) + 1;
  std::vector<int64_t> mask(2 * total, 1);
  std::fill_n(mask.begin() + total, padding, 0);
  return {{"x", seeded({2, 1, 8})}, {"mask", Tensor::of({2, total}, mask)}, {"past", past}, {"past2", past2}};
}

Feeds feeds_after(const std::vector<Datum>& outputs, int64_t padding = 0) {
  return feeds_after(outputs[1].tensor(), outputs[2].tensor(), padding);
}

Feeds feeds_of_length(const Decoder& decoder, int64_t length, int64_t padding = 0) {
  Ints shape = decoder.cache;
  shape.end()[-2] = length;
  return feeds_after(seeded(shape), seeded(shape), padding);
}

bool is_growing(const Session& session, const Feeds& feeds) {
  return session.profile(feeds).steps.front().kernel == "prelude";
}

// A copy, since a tensor keeps its elements once they have been joined.
std::string rows_of(const Datum& cache) {
  const SpacedBytes& blocks = *cache.tensor().spaced();
  std::string rows(blocks.blocks * blocks.block_size, 0);
  blocks.copy_to(rows.data(), blocks.block_size);
  return rows;
}

const char* address_of(const Datum& cache) { return cache.tensor().spaced()->data; }

// The outputs of the first run that leaves its lengths open.
std::vector<Datum> started(const Session& session, const Decoder& decoder) {
  return session.run(feeds_after(session.run(feeds_of_length(decoder, 3))));
}

TEST(Growth, OneStageServesManyLengths) {
  for (const Decoder& decoder : kGrowing) {
    SCOPED_TRACE(decoder.name);
    const auto model = model_of(decoder);
    const Session session(model);
    for (const int64_t length : {0, 1, 2, 3, 255, 256, 257, 17}) {
      const Feeds feeds = feeds_of_length(decoder, length, length / 3);
      EXPECT_TRUE(agrees(session, *model, feeds)) << length;
      EXPECT_EQ(is_growing(session, feeds), length >= 2) << length;
      EXPECT_EQ(steps_of(session, feeds).find("Attention]"), std::string::npos);
    }
  }
}

TEST(Growth, CachesGrowInPlace) {
  for (const Decoder& decoder : kGrowing) {
    SCOPED_TRACE(decoder.name);
    const auto model = model_of(decoder);
    const Session session(model);
    const std::vector<Datum> first = started(session, decoder);
    const std::string rows = rows_of(first[1]);
    std::vector<Datum> outputs = first;
    for (int step = 0; step < 20; ++step) {
      const Feeds feeds = feeds_after(outputs);
      outputs = session.run(feeds);
      EXPECT_EQ(address_of(outputs[1]), address_of(first[1]));
      // This second run from the same past has to copy it.
      EXPECT_TRUE(agrees(session, *model, feeds));
      const std::vector<Datum> again = session.run(feeds);
      EXPECT_NE(address_of(again[1]), address_of(first[1]));
      for (size_t output = 0; output < 3; ++output)
        EXPECT_TRUE(identical(outputs[output].tensor(), again[output].tensor()));
    }
    EXPECT_EQ(rows_of(first[1]), rows);
  }
}

TEST(Growth, ACacheThatWouldBeWrittenOverIsCopied) {
  const auto model = model_of(kPlainGrouped);
  const Session session(model);
  const std::vector<Datum> first = started(session, kPlainGrouped);
  const std::string rows = rows_of(first[1]);
  EXPECT_TRUE(agrees(session, *model, feeds_after(first, /*padding=*/2)));
  EXPECT_TRUE(agrees(session, *model, feeds_after(first[2].tensor(), first[1].tensor())));
  EXPECT_EQ(rows_of(first[1]), rows);
}

TEST(Growth, ThreadsBranchFromOnePast) {
  const auto model = model_of(kPlainGrouped);
  const Session session(model);
  const std::vector<Datum> first = started(session, kPlainGrouped);
  const Feeds branches[] = {feeds_after(first), feeds_after(first), feeds_after(first)};
  std::vector<std::thread> threads;
  for (const Feeds& feeds : branches)
    threads.emplace_back([&] { EXPECT_TRUE(agrees(session, *model, feeds)); });
  for (std::thread& thread : threads) thread.join();
}

TEST(Growth, WhatCannotBeProvedIsBoundForEachLength) {
  const std::string attend = "p = Softmax(product) a = MatMul(p, ur) ";
  const Decoder decoders[] = {
      {"a sum over the cache", kConcat + attend + "sum = ReduceSum(ur, two) y = Add(a, sum)"},
      {"all rows but the first", kConcat + "kc = Slice(kt, one, end, three) uc = Slice(ur, one, end, two) "
                                           "s = MatMul(qh, kc) p = Softmax(s) y = MatMul(p, uc)"},
      {"a reshape across the rows", kConcat + attend + "y = Flatten<axis=2>(all)"},
      {"a growing output that is no cache", kConcat + attend + "y = Transpose<perm=[0,1,3,2]>(all2)"},
      {"rows in front of the cache", kConcat + attend + "y = Concat<axis=2>(kh, all)"},
  };
  for (const Decoder& decoder : decoders) {
    const auto model = model_of(decoder);
    const Session session(model);
    for (const int64_t length : {4, 5, 6}) {
      const Feeds feeds = feeds_of_length(decoder, length);
      EXPECT_TRUE(agrees(session, *model, feeds)) << decoder.name;
      EXPECT_FALSE(is_growing(session, feeds)) << decoder.name;
    }
  }
}

TEST(Growth, ALengthIsANumberOfTheRun) {
  const Decoder decoder = {"", kConcat + R"(
      p = Softmax(product) a = MatMul(p, ur) count = Cast<to=1>(length) b = Mul(a, count)
      row = Gather(wc, length) angle = ReduceSum(row) y = Add(b, angle))"};
  const auto model = model_of(decoder);
  const Session session(model);
  for (const int64_t length : {4, 5, 9, 597, 598})
    EXPECT_TRUE(agrees(session, *model, feeds_of_length(decoder, length)));
  EXPECT_TRUE(is_growing(session, feeds_of_length(decoder, 8)));
  EXPECT_TRUE(fails_with("600", [&] { session.run(feeds_of_length(decoder, 599)); }));
}

TEST(Growth, LengthsThatDoNotFitAreRefused) {
  const Session session(model_of(kPlainGrouped));
  Feeds feeds = feeds_after(started(session, kPlainGrouped));
  feeds[1].datum = Tensor::zeros(DType::kInt64, feeds[1].datum.tensor().shape());
  EXPECT_TRUE(fails_with("'seqlens_k' holds -1", [&] { session.run(feeds); }));
  feeds[1].datum = Tensor::of<int64_t>({2, 9}, std::vector<int64_t>(18, 1));
  EXPECT_TRUE(fails_with("'seqlens_k' holds 8", [&] { session.run(feeds); }));
}

TEST(Growth, ABranchGrowsItsCacheInPlace) {
  const Decoder decoder = {
      "",
      "x0 = ReduceSum(x) always = Less(low, x0) y, all, all2 = If(always) <"
      "then_branch = a () => (ty, tk, tu) {" +
          kLengths +
          "ty, tk, tu = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2>("
          "q, k, u, past, past2, last, total) }, "
          "else_branch = b () => (ey, ek, eu) { ey = Neg(q) ek = Neg(past) eu = Neg(past2) }>"};
  const auto model = model_of(decoder);
  const Session session(model);
  const std::vector<Datum> first = started(session, decoder);
  ASSERT_TRUE(first[1].tensor().spaced());
  const Feeds feeds = feeds_after(first);
  EXPECT_EQ(address_of(session.run(feeds)[1]), address_of(first[1]));
  EXPECT_TRUE(agrees(session, *model, feeds));
}

TEST(Growth, APreallocatedCacheTakesItsLengthFromAnInput) {
  const auto model = seeded_model(R"(
      (float[1,1,32] q, float[1,1,16] k, float[1,1,256,16] past, int32[1] last, int32 total) => (y, all) {
        y, all = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1>(q, k, k, past, past, last, total)
      })");
  const Session session(model);
  Feeds feeds = seeded_feeds(*model);
  for (const int32_t total : {5, 6, 200, 256}) {
    feeds[3].datum = Tensor::vector<int32_t>({total - 1});
    feeds[4].datum = Tensor::scalar(total);
    EXPECT_TRUE(agrees(session, *model, feeds));
    EXPECT_EQ(is_growing(session, feeds), total != 5);
    EXPECT_EQ(steps_of(session, feeds).find('['), std::string::npos);
  }
}

}  // namespace
}  // namespace nnferry
