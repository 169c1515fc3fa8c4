#pragma once

#include <string>
#include <string_view>

#include "base/files/atomic_file.h"
#include "base/tensors/datum.h"
#include "ir/type.h"

// A `.pb` file with one TensorProto, SequenceProto, OptionalProto or MapProto. The bytes do not tell which it
// is, so reading takes the expected type. An unknown type counts as a tensor.
namespace nnferry {

Datum read_value_file(const std::string& path, const Type& expected);
// The name stored in the file, whichever message it holds; empty if there is none.
std::string read_value_name(const std::string& path);

// `declared` tells what an empty container would hold.
void write_value(AtomicFile& file, std::string_view name, const Datum& datum, const Type& declared);

}  // namespace nnferry
