#include "kernels/elementwise/formula.h"

#include "kernels/fixture.h"
#include "kernels/rowwise/reduce.h"

namespace nnferry::kernels {
namespace {

using enum Formula::Op;

FOR_EACH_INSTRUCTION_SET(Formulas);

TEST_P(Formulas, FunctionsKeepTheirRelativeAccuracyAndTheirLimits) {
  const std::pair<Formula::Op, double (*)(double)> functions[] = {
      {kExp, [](double x) { return std::exp(x); }},
      {kLog, [](double x) { return std::log(x); }},
      {kErf, [](double x) { return std::erf(x); }},
      {kSin, [](double x) { return std::sin(x); }},
      {kCos, [](double x) { return std::cos(x); }},
      {kFloor, [](double x) { return std::floor(x); }},
      {kCeil, [](double x) { return std::ceil(x); }},
      {kHalfPower, [](double x) { return std::pow(x, 0.5); }},
      {kElu, [](double x) { return x < 0 ? std::expm1(x) : x; }},
      {kSoftplus, [](double x) { return x > 40 ? x : std::log1p(std::exp(x)); }},
  };
  std::vector<float> input = {0, -0.0F, 1, NAN, INFINITY, -INFINITY, 88.72F, 88.73F};
  for (float x = 1e-42F; x < 3e38F; x *= 1.02F) input.insert(input.end(), {x, -x});
  for (float x = 0.99F; x < 1.01F; x += 1e-4F) input.push_back(x);
  for (int quarters = 1; quarters < 70000; quarters += 7)
    input.push_back(static_cast<float>(quarters * M_PI / 2));
  const void* inputs[] = {input.data()};
  std::vector<float> output(input.size());
  for (const auto& [op, exact] : functions) {
    evaluate({{{View::dense(std::ssize(input))}}, {{.op = op, .alpha = 1}}}, inputs, output.data(),
             {0, std::ssize(input)});
    for (size_t i = 0; i < input.size(); ++i) {
      ASSERT_TRUE(is_close(output[i], exact(input[i]), 5e-7))
          << "function " << static_cast<int>(op) << " of " << input[i] << " is " << output[i];
    }
  }
}

TEST_P(Formulas, BroadcastsInParts) {
  for (const int64_t columns : {2, 3, 16, 37, 256, 300, 700}) {
    const int64_t rows = 1500 / columns, size = rows * columns;
    const auto matrix = integers(size), row = integers(columns), column = integers(rows);
    const Formula formula = {
        {{View::dense(size)}, {{{{rows, 0}, {columns, 1}}}}, {{{{rows, 1}, {columns, 0}}}}},
        {{kMultiply, 0, 1}, {kSubtract, 3, 2}}};
    const void* inputs[] = {matrix.data(), row.data(), column.data()};
    // One more element shows a store past the end.
    std::vector<float> expected(size + 1, 99), output = expected;
    for (int64_t i = 0; i < size; ++i) expected[i] = matrix[i] * row[i % columns] - column[i / columns];
    for (const Range part : {Range{301, size}, Range{0, 5}, Range{5, 301}})
      evaluate(formula, inputs, output.data(), part);
    ASSERT_EQ(output, expected) << columns << " columns";
  }
}

TEST_P(Formulas, ReductionsInParts) {
  for (const int64_t length : {1, 5, 32, 77}) {
    for (const int64_t inner : {1, 3, 150}) {
      const int64_t count = 3 * inner;
      const auto input = integers(count * length);
      std::vector<float> sums(count), tops(count);
      std::vector<int64_t> places(count);
      for (const Range part : {Range{2, count}, Range{0, 2}}) {
        reduce(Reduction::kSum, input.data(), length, inner, sums.data(), part);
        reduce(Reduction::kMax, input.data(), length, inner, tops.data(), part);
        find_extreme({.largest = true}, input.data(), length, inner, places.data(), part);
      }
      for (int64_t i = 0; i < count; ++i) {
        const float* first = &input[i / inner * length * inner + i % inner];
        float sum = 0;
        int64_t best = 0;
        for (int64_t k = 0; k < length; ++k) {
          sum += first[k * inner];
          if (first[k * inner] > first[best * inner]) best = k;
        }
        ASSERT_EQ(sums[i], sum);
        ASSERT_EQ(tops[i], first[best * inner]);
        ASSERT_EQ(places[i], best);
      }
    }
  }
}

}  // namespace
}  // namespace nnferry::kernels
