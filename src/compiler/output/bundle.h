#pragma once

#include <map>
#include <string_view>

namespace nnferry::compiler {

// The files that cmake/standalone.cmake builds into the program: "objects.a", the sources of those objects by
// their paths in src/, and Highway's headers.
using Bundle = std::map<std::string_view, std::string_view>;
Bundle bundled_files();

}  // namespace nnferry::compiler
