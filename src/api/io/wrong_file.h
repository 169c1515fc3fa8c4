#pragma once

#include <string_view>

#include "base/bytes.h"

namespace nnferry {

// Protobuf's tags and lengths are mostly control characters.
bool looks_binary(std::string_view contents);

// Call it on contents that could not be read as a model. Fails with a helpful message if they are something
// that people mistake for one: a failed download, another framework's model, or weights alone.
void reject_known_non_model(const Bytes& contents);

// The same for a ZIP archive, by its members' names, so that gigabytes need not be unpacked first.
void reject_foreign_zip(std::string_view contents);

}  // namespace nnferry
