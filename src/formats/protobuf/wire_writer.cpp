#include "formats/protobuf/wire_writer.h"

#include <array>
#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "base/files/atomic_file.h"

namespace nnferry {
namespace {

using protozero::pbf_wire_type;

uint64_t key_of(FieldNumber number, pbf_wire_type type) { return protozero::tag_and_type(number, type); }

}  // namespace

void WireWriter::encoded(std::string_view fields) {
  if (sink_) sink_(fields);
  position_ += std::ssize(fields);
}

void WireWriter::varint(uint64_t value) {
  std::array<char, protozero::max_varint_length> digits{};
  const size_t length = protozero::add_varint_to_buffer(digits.data(), value);
  encoded({digits.data(), length});
}

void WireWriter::integer(FieldNumber number, int64_t value) {
  varint(key_of(number, pbf_wire_type::varint));
  varint(value);
}

void WireWriter::real(FieldNumber number, float value) {
  varint(key_of(number, pbf_wire_type::fixed32));
  encoded({reinterpret_cast<const char*>(&value), sizeof value});
}

void WireWriter::bytes(FieldNumber number, std::string_view value) {
  varint(key_of(number, pbf_wire_type::length_delimited));
  varint(value.size());
  encoded(value);
}

void WireWriter::entry(FieldNumber number, std::string_view key, std::string_view value) {
  message(number, [&] {
    bytes(kEntryKey, key);
    bytes(kEntryValue, value);
  });
}

void WireWriter::packed_integers(FieldNumber number, std::span<const int64_t> values) {
  if (values.empty()) return;
  message(number, [&] {
    for (const int64_t value : values) varint(value);
  });
}

void WireWriter::message(FieldNumber number, const std::function<void()>& write_fields) {
  varint(key_of(number, pbf_wire_type::length_delimited));
  const size_t index = messages_begun_++;
  if (sink_) {
    varint(message_sizes_[index]);
    write_fields();
    return;
  }
  message_sizes_.emplace_back();
  const int64_t start = position_;
  write_fields();
  message_sizes_[index] = position_ - start;
  varint(message_sizes_[index]);
}

void WireWriter::optional_integer(FieldNumber number, int64_t value, const Annotations& annotations) {
  if (value != 0 || is_stated(annotations, number)) integer(number, value);
}

void WireWriter::optional_bytes(FieldNumber number, std::string_view value, const Annotations& annotations) {
  if (!value.empty() || is_stated(annotations, number)) bytes(number, value);
}

void WireWriter::annotations(const Annotations& annotations, AnnotationFields fields) {
  if (fields.doc != 0) optional_bytes(fields.doc, annotations.doc, annotations);
  if (fields.metadata != 0) {
    const bool is_terse = (annotations.stated_fields & kTerseMetadata) != 0;
    for (const auto& item : annotations.metadata) {
      message(fields.metadata, [&] {
        if (!is_terse || !item.first.empty()) bytes(kEntryKey, item.first);
        if (!is_terse || !item.second.empty()) bytes(kEntryValue, item.second);
      });
    }
  }
  encoded(annotations.other_fields);
}

MeasuredMessage::MeasuredMessage(std::function<void(WireWriter&)> describe) : describe_(std::move(describe)) {
  describe_(measured_);
}

void MeasuredMessage::require_size_within_limit() const {
  if (size() > kMaxMessageSize)
    unsupported("{} bytes are above protobuf's limit of 2 GiB for one file", size());
}

void MeasuredMessage::write_to(AtomicFile& file) const {
  require_size_within_limit();
  write([&](std::string_view bytes) { file.write(bytes); });
}

std::string MeasuredMessage::encoded() const {
  require_size_within_limit();
  std::string message;
  message.reserve(size());
  write([&](std::string_view bytes) { message += bytes; });
  return message;
}

void MeasuredMessage::write(std::function<void(std::string_view)> sink) const {
  WireWriter writer;
  writer.sink_ = std::move(sink);
  writer.message_sizes_ = measured_.message_sizes_;
  describe_(writer);
}

std::string encode_bytes_field(FieldNumber number, std::string_view value) {
  std::string field;
  protozero::pbf_writer(field).add_bytes(number, value.data(), value.size());
  return field;
}

}  // namespace nnferry
