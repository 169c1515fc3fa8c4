#pragma once

#include <string_view>

#include "formats/protobuf/wire_writer.h"
#include "ir/graph.h"

// TypeProto and ValueInfoProto.
namespace nnferry {

// Fails on a rank above kMaxRank, and on types nested deeper than kMaxGraphDepth.
Type read_type(std::string_view message);
void write_type(WireWriter& out, const Type& type);

struct ValueInfo {
  std::string_view name;
  Declaration declared;
};

ValueInfo read_value_info(std::string_view message);
void write_value_info(WireWriter& out, std::string_view name, const Declaration& declared);

}  // namespace nnferry
