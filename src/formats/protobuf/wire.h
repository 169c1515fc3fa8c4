#pragma once

#include <cstdint>

#include "ir/annotations.h"

// What the reader and the writer of protobuf's wire format agree on.
namespace nnferry {

using FieldNumber = uint32_t;

// Where a message keeps its doc string and its metadata; 0 if it has none.
struct AnnotationFields {
  FieldNumber doc = 0;
  FieldNumber metadata = 0;
};

// The fields of StringStringEntryProto.
inline constexpr FieldNumber kEntryKey = 1;
inline constexpr FieldNumber kEntryValue = 2;

// No field has the number 0, so that bit of `stated_fields` is free to say that the message's metadata leaves
// out a key or value that is empty.
inline constexpr uint32_t kTerseMetadata = 1;

constexpr uint32_t field_bit(FieldNumber number) { return number < 32 ? 1U << number : 0; }

inline bool is_stated(const Annotations& annotations, FieldNumber number) {
  return (annotations.stated_fields & field_bit(number)) != 0;
}

// Whether the element was read from a file that omitted the field. False for an element that nnferry made.
inline bool was_left_out(const Annotations& annotations, FieldNumber number) {
  return annotations.stated_fields != 0 && !is_stated(annotations, number);
}

}  // namespace nnferry
