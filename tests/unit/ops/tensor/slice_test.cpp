#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Slice, TakesBoundsInEveryForm) {
  const OpCase cases[] = {
      {"attributes",
       1,
       "y = Slice<starts=[1], ends=[1000], axes=[1]>(x)",
       {"float[2,3] {1,2,3,4,5,6}"},
       {"float[2,2] {2,3,5,6}"}},
      {"int32",
       13,
       "y = Slice(x, x1, x2)",
       {"int32[4] {1,2,3,4}", "int32[1] {-2}", "int32[1] {2147483647}"},
       {"int32[2] {3,4}"}},
      {"backwards",
       13,
       "y = Slice(x, x1, x2, x1, x1)",
       {"float[2,3] {1,2,3,4,5,6}", "int64[1] {-1}", "int64[1] {-9223372036854775808}"},
       {"float[2,3] {3,2,1,6,5,4}"}},
      {"huge step",
       13,
       "y = Slice(x, x1, x2, , x2)",
       {"float[2,3] {1,2,3,4,5,6}", "int64[1] {1}", "int64[1] {9223372036854775807}"},
       {"float[1,3] {4,5,6}"}},
      {"no step",
       13,
       "y = Slice(x, x1, x1, x1, x1)",
       {"int32[4] {1,2,3,4}", "int64[1] {0}"},
       {},
       "must not be zero"},
      {"unequal lists",
       13,
       "y = Slice(x, x1, x2)",
       {"float[2,3] {1,2,3,4,5,6}", "int64[1] {0}", "int64[2] {1,1}"},
       {},
       "equally many"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

std::string vector_text(const std::vector<std::string>& elements) {
  return fmt::format("int64[{}] {{{}}}", elements.size(), join(elements));
}

// The specification's steps, one by one, on the vector 0, 1, 2...
std::string specified_slice(int64_t size, int64_t start, int64_t end, int64_t step) {
  if (size == 0) return vector_text({});
  if (start < 0) start += size;
  if (end < 0) end += size;
  start = std::clamp<int64_t>(start, 0, step > 0 ? size : size - 1);
  end = step > 0 ? std::clamp<int64_t>(end, 0, size) : std::clamp<int64_t>(end, -1, size - 1);
  std::vector<std::string> elements;
  for (int64_t i = start; step > 0 ? i < end : i > end; i += step) elements.push_back(std::to_string(i));
  return vector_text(elements);
}

// A bound of `per_size * size + offset`, which the model computes from the shape.
struct Bound {
  int64_t per_size;
  int64_t offset;

  int64_t at(int64_t size) const { return per_size * size + offset; }
  std::string nodes(const std::string& name) const {
    return fmt::format(
        "{0}_k = Constant<value_ints=[{1}]>() {0}_c = Constant<value_ints=[{2}]>() "
        "{0}_p = Mul(size, {0}_k) {0} = Add({0}_p, {0}_c)",
        name, per_size, offset);
  }
};

OpCase slice_case(int64_t size, Bound start, Bound end, int64_t step) {
  const std::string nodes =
      fmt::format("size = Shape(x) {} {} step = Constant<value_ints=[{}]>() y = Slice(x, start, end, , step)",
                  start.nodes("start"), end.nodes("end"), step);
  return {fmt::format("{} of size {}", nodes, size),
          13,
          nodes,
          {specified_slice(size, 0, size, 1)},
          {specified_slice(size, start.at(size), end.at(size), step)}};
}

TEST(Slice, SymbolicLengthsHoldAtEverySize) {
  const Bound bounds[] = {{0, INT64_MIN}, {0, -2}, {0, 0},  {0, 1}, {0, INT64_MAX},
                          {1, 0},         {1, -1}, {1, -3}, {-1, 0}};
  constexpr int kMovedOneIn = 37;  // a prime, so that each size, bound and step has its turn
  int count = 0;
  for (const int64_t size : {0, 1, 2, 5}) {
    for (const Bound start : bounds) {
      for (const Bound end : bounds) {
        for (const int64_t step : {-2, -1, 1, 3}) {
          const OpCase c = slice_case(size, start, end, step);
          ASSERT_TRUE(holds_at_own_opset(c)) << c.name;
          if (++count % kMovedOneIn == 0) {
            ASSERT_TRUE(holds_everywhere(c)) << c.name;
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace nnferry
