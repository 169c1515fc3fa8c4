#pragma once

// The names of a library's files, and which files those may replace.

#include <string>
#include <vector>

#include "api/io/model_file.h"

namespace nnferry {

// The name that the user chose, which must be a C identifier, or else one after the model's file.
std::string library_name(const Source& source, const std::string& chosen);

std::vector<std::string> files_of_library(const std::string& name, bool has_binaries, bool has_sources);

// Fails if one of the files exists, and does not come from compiling a model of that name.
void require_replaceable(const std::string& folder, const std::string& name,
                         const std::vector<std::string>& files);

}  // namespace nnferry
