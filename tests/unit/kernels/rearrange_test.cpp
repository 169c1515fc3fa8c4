#include "kernels/movement/rearrange.h"

#include <numeric>

#include "kernels/fixture.h"

namespace nnferry::kernels {
namespace {

FOR_EACH_INSTRUCTION_SET(Rearranging);

template <class Element>
void expect_follows(const View& view) {
  std::vector<Element> input(3000), expected(view.size() + 1), output = expected;
  std::iota(input.begin(), input.end(), Element{1});
  for (int64_t i = 0; i < view.size(); ++i) expected[i] = input[view.position(i)];
  const Rearrangement plan(view, sizeof(Element));
  for (const int64_t part : {2, 0, 1})
    plan.run(input.data(), output.data(), Range{0, plan.parts()}.part(part, 3));
  EXPECT_EQ(output, expected);
}

TEST_P(Rearranging, FollowsAViewAtEveryWidth) {
  std::vector<View> views = {{{}, 7}, {{{50, -3}}, 200}, {{{5, 0}, {9, 2}}}, {{{3, 100}, {4, 7}, {5, 0}}, 1}};
  for (const int64_t rows : {2, 3, 4, 19, 41}) {
    for (const int64_t columns : {2, 3, 5, 33}) {
      views.push_back({{{2, rows * columns}, {columns, 1}, {rows, columns}}});
      views.push_back({{{columns, 1}, {2, columns}, {rows, 2 * columns}}});
      views.push_back({{{rows, columns + 1}, {columns, 1}}, 1});
    }
  }
  for (const View& view : views) {
    expect_follows<uint8_t>(view);
    expect_follows<uint16_t>(view);
    expect_follows<float>(view);
    expect_follows<int64_t>(view);
  }
}

TEST(View, SplitsItsLoopsAmongAxesWhereTheyDivide) {
  const View view = {{{4, 1}, {6, 4}}};
  EXPECT_EQ(view.along(std::vector<int64_t>{2, 4, 3}),
            (std::vector<View::Loops>{{{2, 2}}, {{2, 1}, {2, 12}}, {{3, 4}}}));
  EXPECT_FALSE(view.along(std::vector<int64_t>{3, 8}));
}

}  // namespace
}  // namespace nnferry::kernels
