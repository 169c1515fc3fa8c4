#pragma once

#include <cstdint>
#include <string>

#include "compiler/compiled_model.h"
#include "compiler/output/work_folder.h"

namespace nnferry::compiler {

// Fails, with the command that installs them, unless there are a C compiler and binutils. The environment
// variables CC, OBJCOPY and AR name others.
void require_toolchain();

// Writes libNAME.a and libNAME.so from the engine's own objects. Nothing is compiled but assembly.
void build_libraries(const CompiledModel& model, const WorkFolder& folder);

// The size of a shared library's section .text.
int64_t code_bytes_of(const std::string& path);

}  // namespace nnferry::compiler
