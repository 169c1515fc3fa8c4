#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <vector>

#include "ir/annotations.h"
#include "ir/stored_tensor.h"
#include "ir/type.h"
#include "schema/schema.h"

namespace nnferry {

class Graph;

// The value is in the list that fits `type`; a single value is a list of one.
struct Attribute {
  std::string name;
  AttributeType type = AttributeType::kUndefined;
  std::vector<float> floats;
  Ints ints;
  std::vector<std::string> strings;
  std::vector<StoredTensor> tensors;
  std::vector<SparseTensor> sparse_tensors;
  std::vector<Type> types;
  // Copying an attribute shares its graphs, and they belong to the node that received them last. Use Cloner
  // for a deep copy.
  std::vector<std::shared_ptr<Graph>> graphs;
  // Inside a function: the attribute of the caller that supplies the value.
  std::string reference;
  Annotations annotations;

  Attribute();
  template <std::integral Integer>
  Attribute(std::string name, Integer value) : Attribute(std::move(name), Ints{static_cast<int64_t>(value)}) {
    type = AttributeType::kInt;
  }
  Attribute(std::string name, double value);
  Attribute(std::string name, std::string value);
  Attribute(std::string name, Ints values);
  Attribute(std::string name, std::vector<float> values);
  Attribute(std::string name, std::vector<std::string> values);
  Attribute(std::string name, Tensor value);
  Attribute(std::string name, Type value);
  Attribute(std::string name, std::shared_ptr<Graph> value);

  // Out of line, since every operator's file would otherwise compile them again.
  Attribute(const Attribute&);
  Attribute(Attribute&&) noexcept;
  Attribute& operator=(const Attribute&);
  Attribute& operator=(Attribute&&) noexcept;
  ~Attribute();
};

using Attributes = std::vector<Attribute>;

}  // namespace nnferry
