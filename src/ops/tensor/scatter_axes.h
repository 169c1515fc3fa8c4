#pragma once

// The axis rules of the operators in scatter.cpp.

#include "ops/traits/axes.h"

namespace nnferry {

AxisMap gather_elements_axes(const AxisQuery& query);
AxisMap scatter_elements_axes(const AxisQuery& query);
AxisMap gather_nd_axes(const AxisQuery& query);
AxisMap scatter_nd_axes(const AxisQuery& query);

}  // namespace nnferry
