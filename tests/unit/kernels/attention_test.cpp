#include "kernels/attention/attention.h"

#include <numeric>

#include "kernels/fixture.h"
#include "kernels/gemm/strided_product.h"
#include "kernels/rowwise/rowwise.h"
#include "kernels/simd/float_buffer.h"
#include "kernels/simd/instruction_set.h"

namespace nnferry::kernels {
namespace {

FOR_EACH_INSTRUCTION_SET(StridedProductTest);
FOR_EACH_INSTRUCTION_SET(RowwiseTest);
FOR_EACH_INSTRUCTION_SET(AttentionTest);

using Doubles = std::vector<double>;

MatrixView view_of(const std::vector<float>& data, int64_t rows, int64_t columns, bool transposed) {
  return {data.data(), transposed ? MatrixStrides{1, rows} : MatrixStrides{columns, 1}};
}

double at(const MatrixView& view, int64_t row, int64_t column) { return *view.from(row, column).data; }

Doubles plain_softmax(Doubles row) {
  const double top = std::ranges::max(row);
  double sum = 0;
  for (double& value : row) sum += value = std::exp(value - top);
  for (double& value : row) value /= sum;
  return row;
}

TEST_P(StridedProductTest, EqualsPlainLoopsInAnyOrientationAndCut) {
  const StridedProduct products[] = {
      {1, 1, 1, 1},      {1, 70, 19, 19, 2},  {9, 300, 1, 3}, {13, 129, 83, 90, -0.5},
      {15, 5, 320, 320}, {400, 3, 17, 17, 4}, {7, 33, 48, 48}};
  for (const StridedProduct& p : products) {
    for (int turns = 0; turns < 4; ++turns) {
      const std::vector<float> left = integers(p.rows * p.depth);
      const std::vector<float> right = integers(p.depth * p.columns);
      const MatrixView a = view_of(left, p.rows, p.depth, turns % 2 == 1);
      const MatrixView b = view_of(right, p.depth, p.columns, turns / 2 == 1);
      std::vector<float> expected(p.rows * p.output_stride, 99);
      std::vector<float> found = expected;
      for (int64_t i = 0; i < p.rows * p.columns; ++i) {
        double sum = 0;
        for (int64_t k = 0; k < p.depth; ++k) sum += at(a, i / p.columns, k) * at(b, k, i % p.columns);
        expected[i / p.columns * p.output_stride + i % p.columns] = static_cast<float>(sum * p.factor);
      }
      const int64_t cuts = turns % 3 + 1;
      for (int64_t part = 0; part < cuts * cuts; ++part) {
        multiply(p, a, b, found.data(), Range{0, p.rows}.part(part / cuts, cuts),
                 Range{0, p.columns}.part(part % cuts, cuts));
      }
      EXPECT_EQ(found, expected) << p.rows << "x" << p.depth << "x" << p.columns << ", turns " << turns;
    }
  }
}

TEST_P(RowwiseTest, SoftmaxAndItsLogarithm) {
  for (const int64_t size : {1, 3, 16, 37, 2500}) {
    std::vector<float> x = integers(2 * size);
    for (float& value : x) value -= 300;
    std::vector<float> weights(x.size());
    std::vector<float> logarithms(x.size());
    softmax(x.data(), 2, size, weights.data());
    log_softmax(x.data(), 2, size, logarithms.data());
    const Doubles expected = plain_softmax({x.begin() + size, x.end()});
    for (int64_t i = 0; i < size; ++i) {
      ASSERT_NEAR(weights[size + i], expected[i], 1e-5 * expected[i]) << size;
      ASSERT_NEAR(logarithms[size + i], std::log(expected[i]), 1e-5) << size;
    }
  }
}

TEST_P(RowwiseTest, SoftmaxOfExtremes) {
  const std::vector<float> x = {0,        -INFINITY, -40, 1,         NAN,       2,
                                INFINITY, 0,         0,   -INFINITY, -INFINITY, -INFINITY};
  std::vector<float> weights(x.size());
  std::vector<float> logarithms(x.size());
  softmax(x.data(), 4, 3, weights.data());
  log_softmax(x.data(), 4, 3, logarithms.data());
  EXPECT_EQ(weights[1], 0);
  EXPECT_FLOAT_EQ(logarithms[0], -std::exp(-40.0F));
  EXPECT_EQ(logarithms[1], -INFINITY);
  for (size_t i = 3; i < x.size(); ++i) EXPECT_TRUE(std::isnan(weights[i]) && std::isnan(logarithms[i])) << i;
}

TEST_P(RowwiseTest, NormalizationAtAnyMagnitude) {
  for (const int64_t size : {2, 7, 48, 2501}) {
    for (const auto& [offset, factor] :
         {std::pair{0.0F, 1.0F}, {1e6F, 1.0F}, {0.0F, 1e25F}, {0.0F, 1e-25F}}) {
      for (const bool centers : {false, true}) {
        std::vector<float> x = integers(size);
        x[0] = 5;
        for (float& value : x) value = value * factor + offset;
        const std::vector<float> scale = integers(size);
        const std::vector<float> shift = integers(size);
        std::vector<float> y(size);
        const double epsilon = factor < 1 ? 0 : 0.01;
        normalize_rows({size, epsilon, centers}, x.data(), 1, scale.data(), shift.data(), y.data());
        const double mean =
            centers ? std::accumulate(x.begin(), x.end(), 0.0) / static_cast<double>(size) : 0;
        double variance = 0;
        for (const float value : x) variance += (value - mean) * (value - mean) / static_cast<double>(size);
        for (int64_t i = 0; i < size; ++i) {
          ASSERT_NEAR(y[i], (x[i] - mean) / std::sqrt(variance + epsilon) * scale[i] + shift[i], 2e-5)
              << size << " around " << offset << " times " << factor;
        }
      }
    }
  }
}

TEST_P(AttentionTest, AMaskHidesOnlyOnRequest) {
  const float mask[] = {-INFINITY, -INFINITY, 0};
  const float query = 1;
  const float keys[] = {NAN, 1, 2};
  const float values[] = {3, 4, 5};
  const auto attended = [&](int64_t valid_keys, Masking masking) {
    const Attention attention{.queries = 1, .keys = 3, .key_size = 1, .value_size = 1, .masking = masking};
    FloatBuffer scratch(scratch_floats(attention));
    float output = 99;
    attend(attention,
           {{&query, {1, 1}}, {keys, {3, 1}}, {values, {1, 1}}, {mask, {3, 1}}, {}, &output, valid_keys},
           {0, 1}, scratch.data());
    return output;
  };
  EXPECT_EQ(attended(3, {.overrides_scores = true, .zeroes_masked_rows = true}), 5);
  EXPECT_EQ(attended(2, {.overrides_scores = true, .zeroes_masked_rows = true}), 0);
  EXPECT_TRUE(std::isnan(attended(3, {})));
  EXPECT_EQ(attended(3, {.zeroes_nan_rows = true}), 0);
}

TEST_P(AttentionTest, EqualsPlainLoopsWhateverTheCut) {
  constexpr int64_t kAll = Attention::kAllKeys;
  std::vector<Attention> cases = {{1, 1, 1, 1, 1},
                                  {2, 37, 20, 5, 9, 0.1F},
                                  {3, 37, 32, 16, 16, 0.1F, 2},
                                  {53, 41, 7, 33, 33, 0.25F, 0, kAll, 0},
                                  {90, 91, 5, 70, 70, 0.25F, 3, 9, 2},
                                  {30, 150, 32, 16, 16, -0.1F}};
  for (size_t i = 3, count = cases.size(); dot_products().bfloat16 && i < count; ++i) {
    cases.push_back(cases[i]);
    cases.back().in_bfloat16 = true;
  }
  for (const Attention& c : cases) {
    // The operands are small integers, so bfloat16 rounds only the weights, to 8 bits.
    const double tolerance = c.in_bfloat16 ? 4.0 / 256 : 2e-5;
    const std::vector<float> queries = integers(c.queries * c.key_size);
    const std::vector<float> keys = integers(c.keys * c.key_size);
    const std::vector<float> values = integers(c.keys * c.value_size);
    const std::vector<float> mask = integers(c.queries * c.keys);
    std::vector<float> whole(c.queries * c.output_stride);
    std::vector<float> cut = whole;
    AttentionHead head{view_of(queries, c.queries, c.key_size, false),
                       view_of(keys, c.key_size, c.keys, true),
                       view_of(values, c.keys, c.value_size, false),
                       view_of(mask, c.queries, c.keys, false),
                       {},
                       whole.data(),
                       c.keys};
    FloatBuffer scratch(scratch_floats(c));
    attend(c, head, {0, c.queries}, scratch.data());
    head.output = cut.data();
    const int64_t parts = c.has_few_queries() ? 1 : 7;
    for (int64_t part = 0; part < parts; ++part)
      attend(c, head, Range{0, c.queries}.part(part, parts), scratch.data());
    EXPECT_EQ(whole, cut);

    for (int64_t query = 0; query < c.queries; ++query) {
      Doubles scores(std::min(query + c.keys_after + 1, c.keys));
      for (int64_t key = 0; key < std::ssize(scores); ++key) {
        for (int64_t k = 0; k < c.key_size; ++k)
          scores[key] += at(head.queries, query, k) * at(head.keys, k, key);
        scores[key] *= c.factor;
        if (c.softcap > 0) scores[key] = c.softcap * std::tanh(scores[key] / c.softcap);
        scores[key] += key < query - c.keys_before ? -INFINITY : at(head.mask, query, key);
      }
      const Doubles weights = plain_softmax(scores);
      for (int64_t column = 0; column < c.value_size; ++column) {
        double sum = 0;
        for (int64_t key = 0; key < std::ssize(weights); ++key)
          sum += weights[key] * at(head.values, key, column);
        ASSERT_NEAR(whole[query * c.output_stride + column], sum, tolerance) << c.queries << " queries";
      }
    }
  }
}

}  // namespace
}  // namespace nnferry::kernels
