#pragma once

// The axis rules and costs of the attention operators.

#include "ops/traits/axes.h"

namespace nnferry {

AxisMap attention_axes(const AxisQuery& query);
AxisMap projecting_attention_axes(const AxisQuery& query);
AxisMap multi_head_attention_axes(const AxisQuery& query);
AxisMap group_query_attention_axes(const AxisQuery& query);

Dim attention_cost(const Operands& op);
Dim projecting_attention_cost(const Operands& op);
Dim multi_head_attention_cost(const Operands& op);
Dim group_query_attention_cost(const Operands& op);

}  // namespace nnferry
