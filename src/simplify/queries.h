#pragma once

// What several passes ask about a node, or build.

#include <initializer_list>
#include <string_view>

#include "rewrite/builder.h"

namespace nnferry::simplify {

bool is_any_of(const Node& node, std::initializer_list<std::string_view> op_types);

// Whether it is a numeric constant with no other element. A very large one is not read.
bool is_filled_with(const Value* value, double wanted);

// The order of a Transpose, stated or not. Throws NotKnown if that takes an unknown rank.
Ints permutation_of(const Node& transpose);

// The node's `axis`, counted from the front of its first input. Throws NotKnown for an unknown rank.
int64_t axis_of(const Node& node);

// Gradient nodes refer to values by name, which no use list shows.
bool may_refer_by_name(const Model& model);

int opset_of(const Model& model);

Values split_into(Builder& builder, Value* data, int64_t axis, const Ints& lengths);

}  // namespace nnferry::simplify
