#pragma once

#include <cstdint>

#include "formats/protobuf/wire.h"
#include "ir/attribute.h"

// The field numbers of onnx-ml.proto and onnx-data.proto, one namespace for each message.
namespace nnferry::proto {

namespace model {
enum : FieldNumber {
  kIrVersion = 1,
  kProducerName = 2,
  kProducerVersion = 3,
  kDomain = 4,
  kModelVersion = 5,
  kGraph = 7,
  kOpsetImport = 8,
  kFunction = 25,
};
inline constexpr AnnotationFields kAnnotations = {.doc = 6, .metadata = 14};
}  // namespace model

namespace opset {
enum : FieldNumber { kDomain = 1, kVersion = 2 };
}

namespace function {
enum : FieldNumber {
  kName = 1,
  kInput = 4,
  kOutput = 5,
  kAttributeName = 6,
  kNode = 7,
  kOpsetImport = 9,
  kDomain = 10,
  kAttributeDefault = 11,
  kValueInfo = 12,
  kOverload = 13,
};
inline constexpr AnnotationFields kAnnotations = {.doc = 8, .metadata = 14};
}  // namespace function

namespace graph {
enum : FieldNumber {
  kNode = 1,
  kName = 2,
  kInitializer = 5,
  kInput = 11,
  kOutput = 12,
  kValueInfo = 13,
  kSparseInitializer = 15,
};
inline constexpr AnnotationFields kAnnotations = {.doc = 10, .metadata = 16};
}  // namespace graph

namespace node {
enum : FieldNumber {
  kInput = 1,
  kOutput = 2,
  kName = 3,
  kOpType = 4,
  kAttribute = 5,
  kDomain = 7,
  kOverload = 8
};
inline constexpr AnnotationFields kAnnotations = {.doc = 6, .metadata = 9};
}  // namespace node

namespace attribute {
enum : FieldNumber { kName = 1, kType = 20, kReference = 21 };
inline constexpr AnnotationFields kAnnotations = {.doc = 13};

// Each type of attribute has a field of its own for the value.
struct ValueField {
  AttributeType type;
  FieldNumber number;
  bool is_list;
};
inline constexpr ValueField kValueFields[] = {
    {AttributeType::kFloat, 2, false},         {AttributeType::kFloats, 7, true},
    {AttributeType::kInt, 3, false},           {AttributeType::kInts, 8, true},
    {AttributeType::kString, 4, false},        {AttributeType::kStrings, 9, true},
    {AttributeType::kTensor, 5, false},        {AttributeType::kTensors, 10, true},
    {AttributeType::kGraph, 6, false},         {AttributeType::kGraphs, 11, true},
    {AttributeType::kType, 14, false},         {AttributeType::kTypes, 15, true},
    {AttributeType::kSparseTensor, 22, false}, {AttributeType::kSparseTensors, 23, true},
};

// An undefined type has the number 0, which no field has.
constexpr ValueField value_field_of(AttributeType type) {
  for (const ValueField& field : kValueFields) {
    if (field.type == type) return field;
  }
  return {AttributeType::kUndefined, 0, true};
}
}  // namespace attribute

namespace value_info {
enum : FieldNumber { kName = 1, kType = 2 };
inline constexpr AnnotationFields kAnnotations = {.doc = 3, .metadata = 4};
}  // namespace value_info

namespace tensor {
enum : FieldNumber {
  kDims = 1,
  kDataType = 2,
  kFloatData = 4,
  kInt32Data = 5,
  kStringData = 6,
  kInt64Data = 7,
  kName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUint64Data = 11,
  kExternalData = 13,
  kDataLocation = 14,
};
inline constexpr AnnotationFields kAnnotations = {.doc = 12, .metadata = 16};
inline constexpr int64_t kLocationExternal = 1;
}  // namespace tensor

namespace sparse_tensor {
enum : FieldNumber { kValues = 1, kIndices = 2, kDims = 3 };
}

namespace type {
enum : FieldNumber { kTensor = 1, kSequence = 4, kMap = 5, kOpaque = 7, kSparseTensor = 8, kOptional = 9 };
}

namespace shape {
enum : FieldNumber { kDim = 1 };
}

namespace dimension {
enum : FieldNumber { kValue = 1, kParam = 2, kDenotation = 3 };
}

// SequenceProto and OptionalProto are numbered alike.
namespace container {
enum : FieldNumber {
  kName = 1,
  kItemType = 2,
  kTensor = 3,
  kSparseTensor = 4,
  kSequence = 5,
  kMap = 6,
  kOptional = 7,
};
}

namespace map {
enum : FieldNumber { kName = 1, kKeyType = 2, kKeys = 3, kStringKeys = 4, kValues = 5 };
}

}  // namespace nnferry::proto
