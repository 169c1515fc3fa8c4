#pragma once

// How a graph's values are listed in a file, in binary and text alike.

#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace nnferry {

// Empty for an omitted input or output.
std::string_view name_in_file(const Value* value);

struct NamedDeclaration {
  std::string_view name;
  const Declaration* declared;
  const Value* value = nullptr;  // null for a stray declaration
};

// The graph's `value_info`, in the order of the file that it came from.
std::vector<NamedDeclaration> value_infos_of(const Graph& graph);

}  // namespace nnferry
