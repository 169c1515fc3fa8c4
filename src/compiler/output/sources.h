#pragma once

#include <string>

#include "compiler/compiled_model.h"
#include "compiler/output/work_folder.h"

namespace nnferry::compiler {

// "NAME-sources"
std::string sources_folder_of(std::string_view name);

// Writes that folder, with the plan, the weights and the kernels that the model needs, and CMakeLists.txt.
void write_sources(const CompiledModel& model, const WorkFolder& folder);

// Whether those in the folder are still as they were written, so that replacing them loses nothing.
bool are_sources_unchanged(const std::filesystem::path& root, std::string_view name);

}  // namespace nnferry::compiler
