#include "kernels/simd/instruction_set.h"
#include "support/agreement.h"

namespace nnferry {
namespace {

struct Case {
  std::string steps;
  std::string inputs;
  std::string nodes;
  int opset = 17;
};

void expect_all(const std::vector<Case>& cases) {
  for (const std::string& name : kernels::instruction_sets()) {
    const kernels::ScopedInstructionSet instruction_set(name);
    for (const Case& c : cases) {
      const std::string graph = "(" + c.inputs + ") => (float y) {" + c.nodes + "}";
      EXPECT_TRUE(runs_as(c.steps, graph, c.opset)) << graph << " on " << name;
    }
  }
}

TEST(Lowering, Convolutions) {
  expect_all({
      {"> Conv <", "float[2,3,9,8] x, float[70,3,3,2] w, float[70] wb",
       "y = Conv<strides=[2,1], dilations=[1,3], pads=[0,2,1,0]>(x, w, wb)"},
      {"> Conv <", "float[1,2,7,7] x, float[3,2,2,2] w",
       R"(y = Conv<auto_pad="SAME_LOWER", strides=[2,2]>(x, w))"},
      {"> Conv <", "float[1,6,5,5] x, float[9,2,3,3] w, float[9] wb", "y = Conv<group=3>(x, w, wb)"},
      {"> Conv <", "float[1,3,5,5] x, float[6,1,3,3] w", "y = Conv<group=3>(x, w)"},
      {"> Conv+Mul+Add+Relu <", "float[2,19,5,5] x, float[19,1,3,3] w, float[19] wb, float[19,1,1] ws",
       "a = Conv<group=19, pads=[1,1,1,1]>(x, w, wb) b = Mul(a, ws) c = Add(b, x) y = Relu(c)"},
      {"> Conv <", "float[2,3,11] x, float[4,3,3] w", "y = Conv<pads=[2,1], strides=[2]>(x, w)"},
      {"Conv", "float[2,1,4,4] x, float[3,1,4,4] w", "y = Conv(x, w)"},
      {"> Conv <", "float[1,2,3,3,3] x, float[2,2,2,2,2] w", "y = Conv(x, w)"},
      {"> Conv <", "float[1,2,3,3] x, float[2,2,2,2] x2", "y = Conv(x, x2)"},
      {"> Conv <", "float[1,2,3,3] x, float[2,2,2,2] w, float[2] x2", "y = Conv(x, w, x2)"},
      {"[Conv] [Mul]", "float[0,2,3,3] x, float[2,2,2,2] w, float ws", "a = Conv(x, w) y = Mul(a, ws)"},
  });
}

TEST(Lowering, MatrixProducts) {
  expect_all({
      {"Gemm", "float[3,5] x, float[5,18] w, float[1,18] wb", "y = Gemm<beta=0.5>(x, w, wb)"},
      {"Gemm", "float[3,5] x, float[1,5] w, float wb", "y = Gemm<transB=1>(x, w, wb)"},
      {"Gemm", "float[3,5] x, float[5,3] w, float[3,1] wb", "y = Gemm(x, w, wb)"},
      {"Gemm", "float[5,5] x, float[5,3] w", "y = Gemm<transA=1>(x, w)"},
      {"MatMul", "float[2,3,5] x, float[5,4] w", "y = MatMul(x, w)"},
      {"MatMul", "float[5] x, float[5,4] w", "y = MatMul(x, w)"},
      {"MatMul", "float[2,3,5] x, float[2,5,4] w", "y = MatMul(x, w)"},
  });
}

TEST(Lowering, Pooling) {
  const std::string image = "float[2,5,8,7] x";
  expect_all({
      {"> MaxPool <", image, "y = MaxPool<kernel_shape=[3,2], strides=[2,2], ceil_mode=1>(x)"},
      {"> MaxPool <", image, "y = MaxPool<kernel_shape=[2,2], dilations=[2,3], pads=[1,1,0,1]>(x)"},
      {"> AveragePool <", image, "y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)"},
      {"> AveragePool <", image,
       "y = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,0,1,1], ceil_mode=1, "
       "count_include_pad=1>(x)"},
      {"> GlobalAveragePool", image, "y = GlobalAveragePool(x)"},
      {"> GlobalMaxPool", "float[2,3,9] x", "y = GlobalMaxPool(x)"},
      {"[AveragePool]", image, "y = AveragePool<kernel_shape=[2,2], pads=[2,2,2,2]>(x)"},
      {"[MaxPool] Cast", image, "a, indices = MaxPool<kernel_shape=[2,2]>(x) y = Cast<to=1>(indices)"},
      {"> GlobalAveragePool GlobalAveragePool", "float[1,2,3,3,3] x", "y = GlobalAveragePool(x)"},
  });
}

TEST(Lowering, Elementwise) {
  expect_all({
      {"Relu", "float x", "y = Relu(x)"},
      {"Clip", "float[3,7] x", "y = Clip<min=0.3, max=-0.2>(x)", 6},
      {"[Clip]", "float[3,7] x, float x2", "y = Clip(x, x2)"},
      {"Add", "float[3,7] x, float[3,7] w", "y = Add(w, x)"},
      {"[Add]", "float[1,3,2,3] x, float[3] w", "y = Add<broadcast=1, axis=1>(x, w)", 6},
      {"PRelu", "float[1,3,2,2,2] x, float[3,1,1,1] w", "y = PRelu(x, w)"},
      {"[Relu] Cast", "double[3] x", "a = Relu(x) y = Cast<to=1>(a)"},
  });
}

TEST(Lowering, Movement) {
  const std::string image = "float[2,3,4,4] x, float[5,3,1,1] w, float[3,3,1,1] w3";
  expect_all({
      {"> Conv Concat Concat Concat <", image, "a = Conv(x, w) y = Concat<axis=-3>(a, x, a)"},
      {"> Conv Concat <", image, "a = Conv(x, w3) y = Concat<axis=2>(a, x)"},
      {"> Conv Flatten", image, "a = Conv(x, w) b, mask = Dropout(a) y = Flatten(b)"},
      {"", image, "shape = Constant<value_ints=[0,-1]>() y = Reshape(x, shape)"},
  });
}

}  // namespace
}  // namespace nnferry
