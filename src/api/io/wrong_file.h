#pragma once

#include <string_view>

#include "base/bytes.h"

namespace nnferry {

// Protobuf's tags and lengths are mostly control characters.
bool looks_binary(std::string_view contents);

// Fails with the cause if this is a file that people mistake for a model: a failed download, another
// framework's model, weights alone. For contents that could not be read as a model.
void reject_mishap(const Bytes& contents);

// The same for a ZIP archive, by its members' names, so that gigabytes need not be unpacked first.
void reject_foreign_zip(std::string_view contents);

}  // namespace nnferry
