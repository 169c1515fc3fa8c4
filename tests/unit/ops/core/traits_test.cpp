// Checks what each operator claims in its traits against its reference kernel.

#include "ops/traits/traits.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "ops/core/node_operands.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"
#include "support/operator_example.h"

namespace nnferry {
namespace {

using Tensors = std::vector<Tensor>;

template <class Check>
void check_each_of_class(OpClass kind, const Check& check) {
  const std::vector<const Schema*> schemas =
      deterministic_operators([&](const Traits& t) { return t.is(kind); });
  EXPECT_FALSE(schemas.empty());
  for (const Schema* schema : schemas) {
    SCOPED_TRACE(schema->name + "; its inputs come from support/operator_example.cpp");
    EXPECT_NO_THROW(check(OperatorExample(*schema)));
  }
}

// An irregular order of the elements. Parameters, which are single numbers, stay as they are.
Tensor shuffled(const Tensor& tensor) {
  Ints order = iota(tensor.size());
  for (int64_t& position : order) position = (7 * position + 3) % tensor.size();
  return take(tensor, tensor.shape(), order);
}

template <class Formula>
Tensor mapped(const Tensor& tensor, const Formula& formula) {
  std::vector<double> values = tensor.as<double>().copy();
  std::ranges::transform(values, values.begin(), formula);
  return Tensor::of(tensor.shape(), std::move(values)).cast(tensor.dtype());
}

TEST(Traits, ElementwiseOperatorsCommuteWithAnyPermutation) {
  check_each_of_class(OpClass::kElementwise, [](const OperatorExample& example) {
    Tensors inputs = example.inputs();
    std::ranges::transform(inputs, inputs.begin(), shuffled);
    EXPECT_EQ(example.result().shape(), inputs.front().shape());
    EXPECT_TRUE(identical(example.run(inputs), shuffled(example.result())));
  });
}

TEST(Traits, BroadcastingOperatorsExpandEveryInput) {
  check_each_of_class(OpClass::kBroadcasting, [](const OperatorExample& example) {
    for (size_t position = 0; position < example.inputs().size(); ++position) {
      Tensors narrowed = example.inputs(), expanded = example.inputs();
      narrowed[position] = narrow(narrowed[position], 1, 0, 1);
      expanded[position] = broadcast_to(narrowed[position], expanded[position].shape());
      EXPECT_TRUE(identical(example.run(narrowed), example.run(expanded))) << position;
    }
  });
}

TEST(Traits, CommutativeOperatorsIgnoreTheOrder) {
  check_each_of_class(OpClass::kCommutative, [](const OperatorExample& example) {
    EXPECT_TRUE(identical(example.run({example.inputs()[1], example.inputs()[0]}), example.result()));
  });
}

TEST(Traits, ReshapesKeepTheElementsInOrder) {
  check_each_of_class(OpClass::kReshape, [](const OperatorExample& example) {
    EXPECT_EQ(example.result().bytes(), example.inputs().front().bytes());
  });
}

TEST(Traits, MoversCommuteWithAnyFunctionOfTheElements) {
  // It does not keep zero, so a filler would show.
  const auto formula = [](double x) { return x * x + 1; };
  for (const OpClass kind : {OpClass::kRearranges, OpClass::kGather}) {
    check_each_of_class(kind, [&](const OperatorExample& example) {
      Tensors inputs = example.inputs();
      inputs.front() = mapped(inputs.front(), formula);
      EXPECT_TRUE(identical(example.run(inputs), mapped(example.result(), formula)));
    });
  }
}

TEST(Traits, ShapeReadersIgnoreTheElements) {
  check_each_of_class(OpClass::kReadsOnlyShape, [](const OperatorExample& example) {
    const Tensor zeros = Tensor::zeros(DType::kInt8, example.inputs().front().shape());
    EXPECT_TRUE(identical(example.run({zeros}), example.result()));
  });
}

TEST(Traits, ExactOperatorsGiveNoNewMagnitudes) {
  check_each_of_class(OpClass::kExact, [](const OperatorExample& example) {
    std::set<double> magnitudes = {0};
    for (const Tensor& input : example.inputs()) {
      for (const double x : input.as<double>()) magnitudes.insert(std::abs(x));
    }
    for (const double y : example.result().as<double>()) EXPECT_TRUE(magnitudes.contains(std::abs(y))) << y;
  });
}

TEST(Traits, ResultsHaveTheRangeOfTheirClass) {
  check_each_of_class(OpClass::kNonNegative, [](const OperatorExample& example) {
    for (const double y : example.result().as<double>()) EXPECT_GE(y, 0);
  });
  check_each_of_class(OpClass::kRoundsToInteger, [](const OperatorExample& example) {
    for (const double y : example.result().as<double>()) EXPECT_EQ(y, std::trunc(y));
  });
  check_each_of_class(OpClass::kComparison, [](const OperatorExample& example) {
    EXPECT_EQ(example.result().dtype(), DType::kBool);
  });
}

// Nothing if the rule says that the operator mixes the axis.
std::optional<AxisMap> ask(AxisRule rule, const OperatorExample& example, size_t position, int64_t axis) {
  const NodeOperands op(example.node());
  try {
    const AxisMap map = rule({op, position, axis, [](const Dim&) { return false; }, std::equal_to<Dim>()});
    const bool follows = map.inputs.contains(position) && map.inputs.at(position).axis == axis;
    return follows ? std::optional(map) : std::nullopt;
  } catch (const AxisMixed&) {
    return std::nullopt;
  }
}

// Reversing the slices in the inputs must reverse those of the result.
bool keeps_slices_apart(const OperatorExample& example, const AxisMap& map) {
  const auto reversed = [](const Tensor& tensor, int64_t axis) {
    Ints order = iota(tensor.dim(axis));
    std::ranges::reverse(order);
    return take_along(tensor, normalize_axis(axis, tensor.rank()), order);
  };
  const auto first = [](const Tensor& tensor, int64_t axis) {
    return narrow(tensor, normalize_axis(axis, tensor.rank()), 0, 1);
  };
  Tensors turned = example.inputs(), repeated = example.inputs();
  for (const auto& [position, input] : map.inputs) {
    if (position >= turned.size()) continue;
    repeated[position] = broadcast_to(first(turned[position], input.axis), turned[position].shape());
    turned[position] = reversed(turned[position], input.axis);
  }
  // And the first slice of the result must not change with the other slices of the inputs.
  const int64_t axis = map.outputs.front();
  return identical(example.run(turned), reversed(example.result(), axis)) &&
         identical(first(example.run(repeated), axis), first(example.result(), axis));
}

TEST(Traits, AxisRulesNameOnlyAxesThatStayIndependent) {
  int checked = 0;
  for (const Schema* schema : deterministic_operators([](const Traits& t) { return t.axes != nullptr; })) {
    if (!OperatorExample::exists(*schema)) continue;
    const OperatorExample example(*schema);
    for (size_t position = 0; position < example.inputs().size(); ++position) {
      for (int64_t axis = 0; axis < example.inputs()[position].rank(); ++axis) {
        if (example.inputs()[position].dim(axis) == 1) continue;
        const std::optional<AxisMap> map = ask(traits_of(example.node()).axes, example, position, axis);
        if (!map) continue;
        EXPECT_TRUE(keeps_slices_apart(example, *map))
            << schema->name << ", axis " << axis << " of input " << position;
        ++checked;
      }
    }
  }
  EXPECT_GT(checked, 400);
}

}  // namespace
}  // namespace nnferry
