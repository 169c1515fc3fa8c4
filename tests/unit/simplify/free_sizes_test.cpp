#include "simplify/freeing/free_sizes.h"

#include <gtest/gtest.h>

#include "base/codes.h"
#include "support/text_model.h"

namespace nnferry {
namespace {

simplify::FreedModel with_free_batch(std::string_view graph) {
  return simplify::free_sizes(model_from(graph, 17), {{"x", 0, 1, Dim::symbol("batch")}});
}

TEST(FreeSizes, AnUnknownOperatorIsAGap) {
  const simplify::FreedModel freed =
      with_free_batch("g (float[1,4] x) => (float[1,4] y) { a = Mystery(x) y = Softmax(a) }");
  ASSERT_EQ(freed.gaps.size(), 1);
  EXPECT_EQ(freed.gaps.front().code, Code::kUnknownOperator);
  EXPECT_NE(freed.gaps.front().where.text.find("Mystery"), std::string::npos);
}

TEST(FreeSizes, AnUnknownOperatorOnWeightsIsNoGap) {
  EXPECT_TRUE(with_free_batch(R"(g (float[1,4] x) => (float[1,4] y, float[4] z) <float[4] w = {1, 2, 3, 4}> {
      z = Mystery(w)
      y = Add(x, z)
  })")
                  .gaps.empty());
}

TEST(FreeSizes, AMixBehindAnUnknownOperatorIsStillRefused) {
  try {
    with_free_batch("g (float[1,4] x) => (float[1,4] y) { a = Mystery(x) y = Softmax<axis = 0>(a) }");
    FAIL() << "it was freed";
  } catch (const Error& error) {
    EXPECT_EQ(error.problems().front().code, Code::kMixesSamples);
  }
}

TEST(FreeSizes, TellsWhereSamplesLieBetweenOtherRows) {
  const simplify::FreedModel freed =
      with_free_batch(R"(g (float[1,3,4] x) => (float[3,4] y) <int64[2] rows = {3, 4}> {
      t = Transpose<perm = [1, 0, 2]>(x)
      y = Reshape(t, rows)
  })");
  EXPECT_EQ(freed.places.at("t").axis, 1);
  EXPECT_EQ(freed.places.at("y").axis, 0);
  EXPECT_EQ(freed.places.at("y").outer, Dim(3));
  EXPECT_EQ(freed.notes.size(), 1);
}

}  // namespace
}  // namespace nnferry
