#pragma once

#include <map>
#include <string>
#include <string_view>

namespace nnferry::compiler {

// The files that cmake/standalone.cmake builds into the program: "objects.a", the sources of those objects by
// their paths in src/, and Highway's headers.
using Bundle = std::map<std::string_view, std::string_view>;
Bundle bundled_files();

// The Python module has no copy of its own, which keeps the wheel small. It names the program beside it,
// before it first compiles.
void use_bundle_of(const std::string& program);

}  // namespace nnferry::compiler
