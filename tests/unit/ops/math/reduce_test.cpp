#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Reduce, TakesAxesInEveryForm) {
  const OpCase cases[] = {
      {"attribute", 11, "y = ReduceSum<axes=[0]>(x)", {"float[2,3] {1,2,3,4,5,6}"}, {"float[1,3] {5,7,9}"}},
      {"input",
       13,
       "y = ReduceSum<keepdims=0>(x, x1)",
       {"float[2,3] {1,2,3,4,5,6}", "int64[1] {-1}"},
       {"float[2] {6,15}"}},
      {"all", 13, "y = ReduceMean<keepdims=0>(x)", {"float[2,3] {1,2,3,4,5,6}"}, {"float {3.5}"}},
      {"empty means all",
       18,
       "y = ReduceProd(x, x1)",
       {"float[2,3] {1,2,3,4,5,6}", "int64[0] {}"},
       {"float[1,1] {720}"}},
      {"none", 18, "y = ReduceSumSquare<noop_with_empty_axes=1>(x)", {"float[2] {2,-3}"}, {"float[2] {4,9}"}},
      {"outer axes",
       13,
       "y = ReduceMax<axes=[2,0]>(x)",
       {"int32[2,2,2] {1,8,3,4,5,6,7,2}"},
       {"int32[1,2,1] {8,7}"}},
      {"scalar", 13, "y = ReduceL1(x)", {"float {-2}"}, {"float {2}"}},
      {"bad axis", 11, "y = ReduceSum<axes=[2]>(x)", {"float[2,3] {1,2,3,4,5,6}"}, {}, "axis 2 is outside"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Reduce, HandlesEmptyAndExtremeRows) {
  const OpCase cases[] = {
      {"empty sum", 11, "y = ReduceSum<axes=[1]>(x)", {"float[2,0] {}"}, {"float[2,1] {0,0}"}},
      {"empty max", 20, "y = ReduceMax(x)", {"float[0] {}"}, {"float[1] {-inf}"}},
      {"empty integers",
       20,
       "y = ReduceMax(x) y1 = ReduceMin(x)",
       {"int8[0] {}"},
       {"int8[1] {-128}", "int8[1] {127}"}},
      {"empty bools",
       20,
       "y = ReduceMax(x) y1 = ReduceMin(x)",
       {"bool[0] {}"},
       {"bool[1] {0}", "bool[1] {1}"}},
      {"integer mean", 13, "y = ReduceMean(x)", {"int32[2] {-1,-2}"}, {"int32[1] {-1}"}},
      {"norm", 13, "y = ReduceL2(x)", {"float[2] {3,-4}"}, {"float[1] {5}"}},
      {"log of sum", 13, "y = ReduceLogSum(x)", {"float[2] {0.5,1.5}"}, {"float[1] {0.693147}"}},
      {"no overflow",
       13,
       "y = ReduceLogSumExp(x)",
       {"double[3] {1000,1000,-inf}"},
       {"double[1] {1000.693147}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(ArgExtreme, BreaksTiesAsAsked) {
  const OpCase cases[] = {
      {"first", 13, "y = ArgMax<axis=1>(x)", {"float[1,3] {2,1,2}"}, {"int64[1,1] {0}"}},
      {"last", 13, "y = ArgMax<axis=-1, select_last_index=1>(x)", {"float[1,3] {2,1,2}"}, {"int64[1,1] {2}"}},
      {"columns", 11, "y = ArgMin<keepdims=0>(x)", {"int32[2,2] {1,4,3,2}"}, {"int64[2] {0,1}"}},
      {"empty axis", 13, "y = ArgMax(x)", {"float[0] {}"}, {}, "is empty"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Cumulative, RunsAlongOneAxis) {
  const OpCase cases[] = {
      {"down",
       14,
       "y = CumSum(x, x1)",
       {"float[2,3] {1,2,3,4,5,6}", "int32 {0}"},
       {"float[2,3] {1,2,3,5,7,9}"}},
      {"exclusive, reversed",
       14,
       "y = CumSum<exclusive=1, reverse=1>(x, x1)",
       {"float[2,3] {1,2,3,4,5,6}", "int64 {-1}"},
       {"float[2,3] {5,3,0,11,6,0}"}},
      {"product",
       26,
       "y = CumProd<exclusive=1>(x, x1)",
       {"int64[3] {2,3,4}", "int64 {0}"},
       {"int64[3] {1,2,6}"}},
      {"infinities",
       29,
       "y = LogCumSumExp(x)",
       {"float[5] {-inf,0,0,inf,nan}"},
       {"float[5] {-inf,0,0.693147,inf,nan}"}},
      {"bad axis",
       14,
       "y = CumSum(x, x1)",
       {"float[2,3] {1,2,3,4,5,6}", "int32 {2}"},
       {},
       "axis 2 is outside"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
