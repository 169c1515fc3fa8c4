#pragma once

// Helpers that several passes share.

#include <initializer_list>
#include <string_view>

#include "ir/op_types.h"
#include "ops/core/operands.h"
#include "rewrite/attribute_lists.h"
#include "rewrite/builder.h"

namespace nnferry::simplify {

bool all_equal(const Ints& values, int64_t wanted);

// `sole_producer_of` for a standard node of any kind.
const Node* sole_producer(const Value* value);

// Whether it is a numeric constant with no other element. A very large one is not read.
bool is_filled_with(const Value* value, double wanted);

// The order of a Transpose, stated or not. Throws NotKnown if that takes an unknown rank.
Ints permutation_of(const Node& transpose);

// The node's `axis`, counted from the front of its first input. Throws NotKnown for an unknown rank.
int64_t axis_of(const Node& node);

// What a Pad adds to every axis: all the beginnings, then all the ends.
Ints pad_amounts(const Operands& pad);

// Gradient nodes refer to values by name, which no use list shows.
bool may_refer_by_name(const Model& model);

int opset_of(const Model& model);

Values split_into(Builder& builder, Value* data, int64_t axis, const Ints& lengths);

}  // namespace nnferry::simplify
