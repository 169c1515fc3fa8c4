#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "ir/model.h"
#include "target/profile.h"

namespace nnferry::opset {

inline constexpr int kOldestTarget = 7;

// What the runtime that will load the model supports.
struct Target {
  int opset = 0;
  // What it lacks although its opset has it: "Gelu", "com.microsoft.FastGelu", or a whole domain.
  std::set<std::string, std::less<>> without;
  // Null if every node of the opset is legal.
  std::shared_ptr<const target::Profile> profile;
  // Decompositions store packed weights as floats. Otherwise the model unpacks them when it is loaded or run.
  bool float_weights = false;

  bool excludes(const Schema& schema) const;
  bool excludes(const Node& node) const;  // also one of an unknown operator
  // The target's version of a standard operator of the default domain, or null if it has none.
  const Schema* version_of(std::string_view op_type) const;
  // Unlike `version_of`, these two also ask the profile.
  bool has(std::string_view op_type) const;
  // Whether the target has the operator, and its first input accepts this element type.
  bool has(std::string_view op_type, DType dtype) const;
};

// Fails on an entry of `without` that names no operator or domain that nnferry knows or the model uses.
void require_known_names(const Target& target, const Model& model);

}  // namespace nnferry::opset
