#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Search, FindsElementsByValue) {
  const OpCase cases[] = {
      {"k as attribute",
       1,
       "y, y1 = TopK<k=2>(x)",
       {"float[3] {2,3,2}"},
       {"float[2] {3,2}", "int64[2] {1,0}"}},
      {"k as input",
       10,
       "y, y1 = TopK<axis=0>(x, x1)",
       {"float[2,2] {1,2,3,4}", "int64[1] {0}"},
       {"float[0,2] {}", "int64[0,2] {}"}},
      {"smallest",
       11,
       "y, y1 = TopK<largest=0>(x, x1)",
       {"float[3] {nan,3,2}", "int64[1] {2}"},
       {"float[2] {2,3}", "int64[2] {2,1}"}},
      {"large k", 24, "y, y1 = TopK(x, x1)", {"float[3] {1,2,3}", "int64[1] {4}"}, {}, "only 3 elements"},
      {"non-zero", 9, "y = NonZero(x)", {"float[2,2] {0,0.5,nan,-0.0}"}, {"int64[2,2] {0,1,1,0}"}},
      {"non-zero scalar", 13, "y = NonZero(x)", {"float {1}"}, {"int64[0,1] {}"}},
      {"non-empty strings", 13, "y = NonZero(x)", {R"(string[2] {"","a"})"}, {"int64[1,1] {1}"}},
      {"unique strings",
       11,
       "y, y1, y2, y3 = Unique<sorted=0>(x)",
       {R"(string[3] {"b","a","b"})"},
       {R"(string[2] {"b","a"})", "int64[2] {0,1}", "int64[3] {0,1,0}", "int64[2] {2,1}"}},
      {"unique columns",
       11,
       "y = Unique<axis=-1>(x)",
       {"float[2,3] {1,1,1,5,4,5}"},
       {"float[2,2] {1,1,4,5}"}},
      {"unique of nothing", 28, "y = Unique(x)", {"float[0,2] {}"}, {"float[0] {}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
