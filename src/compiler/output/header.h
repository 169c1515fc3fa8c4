#pragma once

#include <string>
#include <string_view>

#include "compiler/compiled_model.h"

namespace nnferry::compiler {

std::string header_of(const CompiledModel& model);

// The first line of the header and of the CMake file. A file without it is the user's, and is never replaced.
std::string marker_of(std::string_view name);

// "float[1,3,224,224]", or "int64[up to 100,3]".
std::string port_text(DType dtype, const runtime::PortLayout& port);

}  // namespace nnferry::compiler
