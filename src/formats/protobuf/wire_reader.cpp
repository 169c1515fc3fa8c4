#include "formats/protobuf/wire_reader.h"

#include <cstring>
#include <protozero/pbf_reader.hpp>

#include "base/error.h"

namespace nnferry {
namespace {

using protozero::pbf_wire_type;

[[noreturn]] void fail_malformed(std::string_view finding) {
  fail("malformed protobuf: {}; the file is damaged or in another format", finding);
}

// Removes a varint from the front of `bytes`.
int64_t take_varint(std::string_view& bytes) {
  const char* next = bytes.data();
  try {
    const uint64_t value = protozero::decode_varint(&next, next + bytes.size());
    bytes.remove_prefix(next - bytes.data());
    return static_cast<int64_t>(value);
  } catch (const protozero::exception&) {
    fail_malformed("a number does not end");
  }
}

}  // namespace

bool WireReader::next() {
  if (rest_.empty()) return false;
  try {
    read_field();
  } catch (const protozero::end_of_buffer_exception&) {
    fail("a protobuf field runs past the end of the data; the file is truncated or in another format");
  } catch (const protozero::exception& problem) {
    fail_malformed(problem.what());
  }
  is_repeat_ = is_stated(annotations_, number_);
  annotations_.stated_fields |= field_bit(number_);
  return true;
}

void WireReader::read_field() {
  protozero::pbf_reader reader(rest_.data(), rest_.size());
  reader.next();
  number_ = reader.tag();
  wire_type_ = static_cast<uint32_t>(reader.wire_type());
  const size_t key_size = rest_.size() - reader.length();
  reader.skip();
  encoded_ = rest_.substr(0, rest_.size() - reader.length());
  rest_.remove_prefix(encoded_.size());
  payload_ = encoded_.substr(key_size);
  // protozero reads only the low 32 bits of a length.
  if (holds_bytes()) {
    const int64_t length = take_varint(payload_);
    if (length != std::ssize(payload_)) throw protozero::end_of_buffer_exception();
  }
}

bool WireReader::holds_bytes() const { return pbf_wire_type(wire_type_) == pbf_wire_type::length_delimited; }

void WireReader::require_wire_type(bool is_right, std::string_view expected) const {
  if (!is_right) fail_malformed(fmt::format("field {} does not hold {}", number_, expected));
}

int64_t WireReader::integer() const {
  require_wire_type(pbf_wire_type(wire_type_) == pbf_wire_type::varint, "an integer");
  std::string_view digits = payload_;
  return take_varint(digits);
}

std::string_view WireReader::bytes() const {
  require_wire_type(holds_bytes(), "text or a message");
  return payload_;
}

std::string_view WireReader::single_message() const {
  if (is_repeat_) fail_malformed(fmt::format("field {} occurs twice", number_));
  return bytes();
}

std::pair<std::string_view, std::string_view> WireReader::entry() const {
  std::pair<std::string_view, std::string_view> entry;
  for (WireReader in(bytes()); in.next();) {
    if (in.number() == kEntryKey) entry.first = in.bytes();
    if (in.number() == kEntryValue) entry.second = in.bytes();
  }
  return entry;
}

void WireReader::append_integers(Ints& values) const {
  require_wire_type(holds_bytes() || pbf_wire_type(wire_type_) == pbf_wire_type::varint, "integers");
  for (std::string_view rest = payload_; !rest.empty();) values.push_back(take_varint(rest));
}

std::string_view WireReader::fixed_width_numbers(size_t width) const {
  const pbf_wire_type unpacked = width == sizeof(float) ? pbf_wire_type::fixed32 : pbf_wire_type::fixed64;
  const bool is_packed = holds_bytes() && payload_.size() % width == 0;
  require_wire_type(is_packed || pbf_wire_type(wire_type_) == unpacked, "floating-point numbers");
  return payload_;
}

void WireReader::append_floats(std::vector<float>& values) const {
  const std::string_view numbers = fixed_width_numbers(sizeof(float));
  for (size_t offset = 0; offset < numbers.size(); offset += sizeof(float)) {
    std::memcpy(&values.emplace_back(), numbers.data() + offset, sizeof(float));
  }
}

void WireReader::keep() {
  if (number_ == annotation_fields_.doc) {
    annotations_.doc = bytes();
  } else if (number_ == annotation_fields_.metadata) {
    keep_metadata();
  } else {
    annotations_.other_fields += encoded_;
  }
}

void WireReader::keep_metadata() {
  annotations_.metadata.emplace_back(entry());
  if (!find_bytes_field(payload_, kEntryKey) || !find_bytes_field(payload_, kEntryValue)) {
    annotations_.stated_fields |= kTerseMetadata;
  }
}

std::optional<std::string_view> find_bytes_field(std::string_view message, FieldNumber number) {
  for (WireReader in(message); in.next();) {
    if (in.number() == number && in.holds_bytes()) return in.bytes();
  }
  return std::nullopt;
}

}  // namespace nnferry
