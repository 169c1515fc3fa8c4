#pragma once

#include <string_view>

#include "base/bytes.h"

namespace nnferry::compiler {

// The contents of a section of a program or library. Empty if it has none of that name.
Bytes elf_section(const Bytes& file, std::string_view name);

}  // namespace nnferry::compiler
