#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "ir/model.h"

namespace nnferry {

// Protobuf's tags and lengths are mostly control characters.
bool looks_binary(std::string_view contents);

// Fails with the cause if this is a file that people mistake for a model: a failed download, another
// framework's model, weights alone. For contents that could not be read as a model.
void reject_mishap(const Bytes& contents);

// The same for a ZIP archive, by its members' names, so that gigabytes need not be unpacked first.
void reject_foreign_zip(std::string_view contents);

// Says so if the model's operators are of an opset newer than we know. Such a model can be read and written,
// but not run or moved.
std::optional<std::string> newer_opset(const Model& model);
void require_known_opset(const Model& model);

}  // namespace nnferry
