#pragma once

// How the engine's objects are cut down to one model. The toolchain does that here, and the CMake file of
// --source does the same.

#include <string>
#include <string_view>
#include <vector>

#include "compiler/output/open_gates.h"

namespace nnferry::compiler {

struct Trimming {
  std::vector<std::string> cut_sections;    // for objcopy, on the archive of all objects
  std::vector<std::string> keep_reachable;  // for the compiler, which joins the image and that archive
  std::vector<std::string> hide_symbols;    // for objcopy, on the result
};

Trimming trimming_for(const OpenGates& open, std::string_view name);

}  // namespace nnferry::compiler
