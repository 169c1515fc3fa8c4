#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/tensors/datum.h"
#include "ir/annotations.h"

namespace nnferry {

// At most one of `size` and `name` is set.
struct DeclaredDim {
  std::optional<int64_t> size;
  std::optional<std::string> name;
  std::string other_fields;  // as in Annotations
};

// A type as a file declares it, true or not. What inference has shown is a Fact.
struct Type {
  Kind kind = Kind::kUnknown;
  DType dtype = DType::kUnknown;                  // of a tensor's elements or a map's keys
  std::optional<std::vector<DeclaredDim>> shape;  // absent: the rank is unknown
  std::shared_ptr<const Type> inner;  // of a sequence's items, an optional's content or a map's values
  std::string opaque_domain;
  std::string opaque_name;
  std::string other_fields;  // as in Annotations
};

// "float[N,3]", "seq(int64[?])"; safe to print.
std::string to_string(const Type& type);

// A type with its annotations, as on a graph's input or in its `value_info`.
struct Declaration {
  Type type;
  Annotations annotations;
  int64_t position = INT64_MAX;  // within `value_info`; new ones go last
};

}  // namespace nnferry
