// Expected values are ONNX Runtime's, or worked from the specification where it has no kernel or
// departs from it.
#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(MatMul, FollowsNumPy) {
  const OpCase cases[] = {
      {"two vectors", 13, "y = MatMul(x, x1)", {"float[3] {1,2,3}", "float[3] {1,2,3}"}, {"float {14}"}},
      {"vector by batch",
       13,
       "y = MatMul(x, x1)",
       {"float[2] {1,2}", "float[2,2,3] {0,3,5,-2,-4,2,4,-3,8,2,9,3}"},
       {"float[2,3] {-4,-5,9,8,15,14}"}},
      {"batch by vector",
       13,
       "y = MatMul(x, x1)",
       {"float[2,2,3] {6,6,2,1,5,-4,4,3,-2,-2,-4,6}", "float[3] {1,2,3}"},
       {"float[2,2] {24,-1,4,8}"}},
      {"batches broadcast",
       7,
       "y = MatMul(x, x1)",
       {"float[2,1,2,2] {5,1,9,1,0,8,-3,1}", "float[3,2,1] {-4,0,6,0,2,2}"},
       {"float[2,3,2,1] {-20,-36,30,54,12,20,0,12,0,-18,16,-4}"}},
      {"empty sum", 13, "y = MatMul(x, x1)", {"float[2,0] {}", "float[0,2] {}"}, {"float[2,2] {0,0,0,0}"}},
      {"int64 is exact",
       9,
       "y = MatMul(x, x1)",
       {"int64[2] {9007199254740993,1}", "int64[2] {1,2}"},
       {"int64 {9007199254740995}"}},
      {"uint32 wraps",
       9,
       "y = MatMul(x, x1)",
       {"uint32[2] {2147483648,3}", "uint32[2] {2,1}"},
       {"uint32 {3}"}},
      {"inner sizes",
       13,
       "y = MatMul(x, x1)",
       {"float[2,3] {1,2,3,4,5,6}", "float[2,3] {1,2,3,4,5,6}"},
       {},
       "cannot multiply [2,3] by [2,3]"},
      {"scalar", 13, "y = MatMul(x, x1)", {"float {1}", "float[1] {1}"}, {}, "a scalar"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Gemm, Versions) {
  const OpCase cases[] = {
      {"everything",
       7,
       "y = Gemm<alpha=0.5, beta=2.0, transA=1, transB=1>(x, x1, x2)",
       {"float[3,2] {-3,5,7,5,-4,3}", "float[2,3] {1,2,3,4,5,6}", "float[2,1] {1,2}"},
       {"float[2,2] {1.5,1.5,16,35.5}"}},
      {"broadcast on request",
       6,
       "y = Gemm<broadcast=1>(x, x1, x2)",
       {"float[2,3] {1,2,3,4,5,6}", "float[3,2] {-3,5,7,5,-4,3}", "float[2] {1,2}"},
       {"float[2,2] {0,26,0,65}"}},
      {"no broadcast by default",
       6,
       "y = Gemm(x, x1, x2)",
       {"float[2,3] {1,2,3,4,5,6}", "float[3,2] {-3,5,7,5,-4,3}", "float[2] {1,2}"},
       {},
       "without 'broadcast'"},
      {"without C",
       11,
       "y = Gemm<alpha=2.0>(x, x1)",
       {"float[2,3] {1,2,3,4,5,6}", "float[3,2] {-3,5,7,5,-4,3}"},
       {"float[2,2] {-2,48,-2,126}"}},
      {"beta of 0 ignores C",
       13,
       "y = Gemm<beta=0.0>(x, x1, x2)",
       {"float[2,3] {1,2,3,4,5,6}", "float[3,2] {-3,5,7,5,-4,3}", "float[1] {nan}"},
       {"float[2,2] {-1,24,-1,63}"}},
      {"integers",
       9,
       "y = Gemm<beta=-2.0>(x, x1, x2)",
       {"int64[1,1] {9007199254740995}", "int64[1,1] {1}", "int64[1] {1}"},
       {"int64[1,1] {9007199254740993}"}},
      {"a batch of A",
       29,
       "y = Gemm<transA=1>(x, x1)",
       {"float[2,2,1] {1,2,3,4}", "float[2,1] {1,10}"},
       {"float[2,1,1] {21,43}"}},
      {"a vector A",
       29,
       "y = Gemm<transA=1>(x, x1)",
       {"float[2] {1,2}", "float[2,1] {1,10}"},
       {"float[1] {21}"}},
      {"only matrices before",
       13,
       "y = Gemm(x, x1)",
       {"float[3] {1,2,3}", "float[3,2] {-3,5,7,5,-4,3}"},
       {},
       "must have rank 2"},
      {"C too large",
       13,
       "y = Gemm(x, x1, x2)",
       {"float[1,3] {1,2,3}", "float[3,2] {-3,5,7,5,-4,3}", "float[2,2] {1,2,3,4}"},
       {},
       "does not broadcast to [1,2]"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(GroupedMatMul, PicksAMatrixForEachRow) {
  const std::string x = "float[1,2] {1,2}";
  const std::string weights = "float[2,2,1] {1,1,10,100}";
  const OpCase cases[] = {
      {"with bias",
       29,
       "y = GroupedMatMul(x, x1, x2, x3)",
       {x, weights, "int32[1,2] {1,0}", "float[2,1] {0.5,5}"},
       {"float[1,2,1] {215,3.5}"}},
      {"no selections",
       29,
       "y = GroupedMatMul(x, x1, x2)",
       {x, weights, "int64[1,0] {}"},
       {"float[1,0,1] {}"}},
      {"negative group",
       29,
       "y = GroupedMatMul(x, x1, x2)",
       {x, weights, "int64[1,1] {-1}"},
       {},
       "group -1 is outside"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
