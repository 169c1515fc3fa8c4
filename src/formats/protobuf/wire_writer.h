#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/protobuf/wire.h"

namespace nnferry {

class AtomicFile;

// Protobuf's limit on the size of a message.
inline constexpr int64_t kMaxMessageSize = INT32_MAX;

// Takes the fields of a protobuf message. See MeasuredMessage.
class WireWriter {
 public:
  void integer(FieldNumber number, int64_t value);
  void real(FieldNumber number, float value);
  void bytes(FieldNumber number, std::string_view value);
  void entry(FieldNumber number, std::string_view key, std::string_view value);
  void packed_integers(FieldNumber number, std::span<const int64_t> values);
  // `write_fields` gives the fields of the inner message to this same writer.
  void message(FieldNumber number, const std::function<void()>& write_fields);
  void encoded(std::string_view fields);

  // These leave out a zero or an empty text, unless the file that was read stated it.
  void optional_integer(FieldNumber number, int64_t value, const Annotations& annotations);
  void optional_bytes(FieldNumber number, std::string_view value, const Annotations& annotations);

  void annotations(const Annotations& annotations, AnnotationFields fields = {});

 private:
  friend class MeasuredMessage;
  void varint(uint64_t value);

  std::function<void(std::string_view)> sink_;  // null while measuring
  int64_t position_ = 0;
  std::vector<int64_t> message_sizes_;  // in the order in which the messages begin
  size_t messages_begun_ = 0;
};

// A message's length comes before its fields. So that nothing has to be gathered in memory, `describe` runs
// twice and must do the same both times: first to measure every inner message, then to write.
class MeasuredMessage {
 public:
  explicit MeasuredMessage(std::function<void(WireWriter&)> describe);

  int64_t size() const { return measured_.position_; }
  // These fail above kMaxMessageSize.
  void write_to(AtomicFile& file) const;
  std::string encoded() const;

 private:
  void require_size_within_limit() const;
  void write(std::function<void(std::string_view)> sink) const;

  std::function<void(WireWriter&)> describe_;
  WireWriter measured_;
};

// One field that holds `value`, as it is encoded.
std::string encode_bytes_field(FieldNumber number, std::string_view value);

}  // namespace nnferry
