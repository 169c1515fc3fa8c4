#pragma once

// A list of the named temporary files, so that they can be removed when the process exits without running
// destructors.

#include <string>

namespace nnferry {

void note_temporary_file(const std::string& path);
void forget_temporary_file(const std::string& path);

// Allocates nothing, so the SIGBUS handler may call it.
void remove_temporary_files();

}  // namespace nnferry
