// An operand resolves to the same shape whether it is an attribute, an initializer or computed.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/text_model.h"

namespace nnferry {
namespace {

struct OperandCase {
  std::string node;  // may use x, which is float[N,6,1], and the operand k
  Ints k;
  std::string expected;
  bool takes_int32 = false;
};

std::string type_of_y(const std::string& initializers, const std::string& nodes, int opset) {
  const Model model = model_from(fmt::format(R"(g (float[N,6,1] x) => (y)
      <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[2] row = {{1, -1}}, int64[1] flat = {{-1}},
       int64[1] end = {{9223372036854775807}} {}> {{ {} }})",
                                             initializers, nodes),
                                 opset);
  return value_named(model, "y").fact.text();
}

// Each defines k from the initializer `stored`.
constexpr const char* kChains[] = {
    "k = Identity(stored)",
    "wide = Reshape(stored, row) k = Reshape(wide, flat)",
    "s = Shape(x) n = Gather(s, zero) m = CastLike(n, stored) more = Add(stored, m) k = Sub(more, m)",
    "s = Shape<end=1>(x) m = CastLike(s, stored) both = Concat<axis=0>(m, stored) k = Slice(both, one, end)",
};

TEST(ComputedOperands, ResolveFromInitializersAndChains) {
  const OperandCase cases[] = {
      {"a = CastLike(one, k) y = Slice(x, a, k, a, a)", {4}, "float[N,3,1]", true},
      {"a = CastLike(one, k) b = Neg(a) y = Slice(x, k, b, a)", {-4}, "float[N,3,1]", true},
      {"a = CastLike(one, k) b = CastLike(flat, k) y = Slice(x, a, b, k)", {-2}, "float[N,4,1]", true},
      {"a = CastLike(one, k) b = CastLike(flat, k) y = Slice(x, b, a, a, k)", {-2}, "float[N,2,1]", true},
      {"y = Slice(x, k, end, one)", {2}, "float[N,4,1]"},
      {"y = Reshape(x, k)", {-1, 2}, "float[N*3,2]"},
      {"y = Expand(x, k)", {1, 5}, "float[N,6,5]"},
      {"y = Tile(x, k)", {2, 1, 3}, "float[N*2,6,3]"},
      {"y = Pad(x, k)", {1, 0, 0, 2, 1, 0}, "float[N+3,7,1]"},
      {"p = Concat<axis=0>(one, one) y = Pad(x, p, , k)", {1}, "float[N,8,1]", true},
      {"a, y = Split<axis=1>(x, k)", {2, 4}, "float[N,4,1]"},
      {"y, i = TopK<axis=1>(x, k)", {2}, "float[N,2,1]"},
      {"y = Squeeze(x, k)", {-1}, "float[N,6]"},
      {"y = Unsqueeze(x, k)", {0}, "float[1,N,6,1]"},
      {"y = ReduceMax<keepdims=0>(x, k)", {1}, "float[N,1]"},
      {"y = Resize(x, , , k)", {2, 3, 4}, "float[2,3,4]"},
      {"y = ConstantOfShape(k)", {2, 3}, "float[2,3]"},
  };
  for (const OperandCase& c : cases) {
    std::string values;
    for (const int64_t value : c.k) values += (values.empty() ? "" : ",") + std::to_string(value);
    for (const std::string type : {"int64", "int32"}) {
      if (type == "int32" && !c.takes_int32) continue;
      const auto initializer = [&](const char* name) {
        return fmt::format(", {}[{}] {} = {{{}}}", type, c.k.size(), name, values);
      };
      EXPECT_EQ(type_of_y(initializer("k"), c.node, 18), c.expected) << c.node;
      for (const std::string chain : kChains)
        EXPECT_EQ(type_of_y(initializer("stored"), chain + " " + c.node, 18), c.expected)
            << type << " " << chain << " " << c.node;
    }
  }
}

TEST(ComputedOperands, ResolveFromAttributes) {
  const std::pair<const char*, const char*> cases[] = {
      {"y = Slice<starts=[2], ends=[9223372036854775807], axes=[1]>(x)", "float[N,4,1]"},
      {"y = Pad<pads=[1,0,0,2,1,0]>(x)", "float[N+3,7,1]"},
      {"a, y = Split<axis=1, split=[2,4]>(x)", "float[N,4,1]"},
      {"y, i = TopK<axis=1, k=2>(x)", "float[N,2,1]"},
      {"y = Squeeze<axes=[2]>(x)", "float[N,6]"},
      {"y = Unsqueeze<axes=[0]>(x)", "float[1,N,6,1]"},
      {"y = ReduceMax<keepdims=0, axes=[1]>(x)", "float[N,1]"},
  };
  for (const auto& [node, expected] : cases) EXPECT_EQ(type_of_y("", node, 9), expected) << node;
}

TEST(Defaults, ThatDoNotFitTheirInputLeaveOpenWhatDiffers) {
  const std::pair<const char*, const char*> cases[] = {
      {"float[2,1] x = {1,2}", "float[2,1]"},
      {"float[2,2] x = {1,2,3,4}", "float[2,?]"},
      {"float[2] x = {1,2}", "float[...]"},
  };
  for (const auto& [stored, expected] : cases) {
    const Model model = model_from(fmt::format("g (float[2,1] x) => (y) <{}> {{ y = Neg(x) }}", stored), 18);
    EXPECT_EQ(value_named(model, "y").fact.text(), expected) << stored;
  }
}

}  // namespace
}  // namespace nnferry
