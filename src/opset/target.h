#pragma once

#include <set>
#include <string>
#include <string_view>

#include "schema/schema.h"

namespace nnferry::opset {

inline constexpr int kOldestTarget = 7;

// What the runtime that must load a model has.
struct Target {
  int opset = 0;
  // What it lacks all the same: "Gelu", "com.microsoft.FastGelu", or a whole domain.
  std::set<std::string, std::less<>> without;

  bool excludes(const Schema& schema) const;
  // The version of a standard operator of the default domain that it has, or null.
  const Schema* version_of(std::string_view op_type) const;
  bool has(std::string_view op_type) const { return version_of(op_type) != nullptr; }
  // Whether the operator's first input takes tensors of this type there.
  bool has(std::string_view op_type, DType dtype) const;
};

// Fails on an entry of `without` that names no operator or domain.
void require_known_names(const Target& target);

}  // namespace nnferry::opset
