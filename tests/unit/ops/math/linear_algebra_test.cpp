#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Einsum, ContractsByLabel) {
  const OpCase cases[] = {
      {"trace", 12, R"(y = Einsum<equation="ii">(x))", {"float[2,2] {1,2,3,4}"}, {"float {5}"}},
      {"scalar", 12, R"(y = Einsum<equation="">(x))", {"float {2}"}, {"float {2}"}},
      {"capitals sort first",
       12,
       R"(y = Einsum<equation="aB">(x))",
       {"float[2,2] {1,2,3,4}"},
       {"float[2,2] {1,3,2,4}"}},
      {"a size of one broadcasts",
       12,
       R"(y = Einsum<equation="i,i">(x, x1))",
       {"float[3] {1,2,3}", "float[1] {2}"},
       {"float {12}"}},
      {"ellipses of two ranks",
       12,
       R"(y = Einsum<equation="...i,...i->...">(x, x1))",
       {"float[2,2] {1,2,3,4}", "float[2] {1,10}"},
       {"float[2] {21,43}"}},
      {"empty sum",
       28,
       R"(y = Einsum<equation="ij,jk">(x, x1))",
       {"int32[1,0] {}", "int32[0,2] {}"},
       {"int32[1,2] {0,0}"}},
      {"wrong rank", 12, R"(y = Einsum<equation="ijk">(x))", {"float[2,2] {1,2,3,4}"}, {}, "has rank 2"},
      {"two ellipses",
       12,
       R"(y = Einsum<equation="......">(x))",
       {"float[2,2] {1,2,3,4}"},
       {},
       "only letters and one"},
      {"unknown output",
       12,
       R"(y = Einsum<equation="ij->k">(x))",
       {"float[2,2] {1,2,3,4}"},
       {},
       "is in no input"},
      {"repeated output",
       12,
       R"(y = Einsum<equation="ij->ii">(x))",
       {"float[2,2] {1,2,3,4}"},
       {},
       "is repeated"},
      {"oblong diagonal", 12, R"(y = Einsum<equation="ii">(x))", {"float[1,2] {1,2}"}, {}, "differ"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Det, PivotsAndTakesSingularMatrices) {
  const OpCase cases[] = {
      {"batch", 11, "y = Det(x)", {"float[2,2,2] {0,2,3,4,0,1,0,2}"}, {"float[2] {-6,0}"}},
      {"no rows", 22, "y = Det(x)", {"float[0,0] {}"}, {"float {1}"}},
      {"oblong", 22, "y = Det(x)", {"float[1,2] {1,2}"}, {}, "differ"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
