#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/tensors/sizes.h"
#include "formats/protobuf/wire.h"

namespace nnferry {

// Steps through the fields of one protobuf message without copying them. Every method fails on malformed
// bytes, and an accessor also on a field of the wrong wire type.
class WireReader {
 public:
  explicit WireReader(std::string_view message, AnnotationFields annotation_fields = {})
      : rest_(message), annotation_fields_(annotation_fields) {}

  // False after the last field.
  bool next();
  FieldNumber number() const { return number_; }
  bool holds_bytes() const;
  std::string_view encoded() const { return encoded_; }  // the whole field, key included

  int64_t integer() const;
  std::string_view bytes() const;
  // For a message field that may occur only once. Protobuf would merge a second occurrence, but no real
  // writer relies on that, so it is an error.
  std::string_view single_message() const;
  std::pair<std::string_view, std::string_view> entry() const;  // a key and its value

  // Repeated numbers, packed or not.
  void append_integers(Ints& values) const;
  void append_floats(std::vector<float>& values) const;
  std::string_view fixed_width_numbers(size_t width) const;

  // Stores the current field in the annotations: as the doc string, as metadata, or else as encoded bytes.
  void keep();
  Annotations take_annotations() { return std::move(annotations_); }

 private:
  void read_field();
  void require_wire_type(bool is_right, std::string_view expected) const;
  void keep_metadata();

  std::string_view rest_;
  AnnotationFields annotation_fields_;
  Annotations annotations_;

  FieldNumber number_ = 0;
  uint32_t wire_type_ = 0;
  bool is_repeat_ = false;
  std::string_view encoded_;
  std::string_view payload_;
};

// The first field of that number that holds bytes or a message.
std::optional<std::string_view> find_bytes_field(std::string_view message, FieldNumber number);

}  // namespace nnferry
