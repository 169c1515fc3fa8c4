#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensors/dtype.h"
#include "base/tensors/sizes.h"

namespace nnferry {

// Numbered as in ONNX's AttributeProto.
enum class AttributeType : uint8_t {
  kUndefined = 0,
  kFloat = 1,
  kInt = 2,
  kString = 3,
  kTensor = 4,
  kGraph = 5,
  kFloats = 6,
  kInts = 7,
  kStrings = 8,
  kTensors = 9,
  kGraphs = 10,
  kSparseTensor = 11,
  kSparseTensors = 12,
  kType = 13,
  kTypes = 14,
};

std::string_view name_of(AttributeType type);  // as in ONNX text: "ints", "type_proto"
std::optional<AttributeType> attribute_type_named(std::string_view name);

// The types that a parameter accepts.
struct TypeSet {
  struct Group {
    std::string container;  // "tensor", "seq.tensor", "optional.seq.tensor", "map.int64", "seq.map.string"
    uint32_t elements;      // one bit for each DType
  };
  std::vector<Group> groups;

  bool allows(std::string_view container, DType element) const;
  bool only_tensors() const { return groups.size() == 1 && groups.front().container == "tensor"; }
  DType only_element() const;  // kUnknown unless exactly one element type is allowed
  std::string text() const;
};

// An input or output of an operator.
struct Parameter {
  std::string name;
  bool optional = false;
  bool variadic = false;      // takes all remaining positions
  bool mixed_types = false;   // a variadic whose members may differ in type
  std::string type_variable;  // parameters that share it have one type; empty where the type is fixed
  TypeSet types;
};

struct AttributeSpec {
  std::string name;
  AttributeType type = AttributeType::kUndefined;
  bool required = false;
  // The default is in the list that fits the type; all are empty where there is none.
  Ints default_ints;
  std::vector<float> default_floats;
  std::vector<std::string> default_strings;
};

enum class Status : uint8_t {
  kStandard,
  kDeprecated,
  kForeign,  // retired from the standard or a vendor's own, yet found in real models
};

// One version of one operator.
struct Schema {
  std::string domain;  // empty for the default domain
  std::string name;
  int version = 0;  // the opset that introduced it
  Status status = Status::kStandard;
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;
  std::vector<AttributeSpec> attributes;

  // The parameter at a position, following a variadic one. Null beyond the last.
  const Parameter* input(size_t position) const;
  const Parameter* output(size_t position) const;
  std::optional<int> input_position(std::string_view input_name) const;
  const AttributeSpec* attribute(std::string_view attribute_name) const;
};

// The default domain is spelled both "" and "ai.onnx".
std::string_view canonical_domain(std::string_view domain);

// The version in force at `opset`, or null.
const Schema* find_schema(std::string_view domain, std::string_view name, int64_t opset);
// Oldest first; empty for an unknown operator.
std::span<const Schema> versions_of(std::string_view domain, std::string_view name);
// By domain, name and version.
std::span<const Schema> all_schemas();
// 0 for an unknown domain.
int newest_opset(std::string_view domain = "");

// The lowest IR version that can hold an opset of the default domain, and the highest that there is.
int ir_version_for(int64_t opset);
int newest_ir_version();

}  // namespace nnferry
