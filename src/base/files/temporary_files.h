#pragma once

// The temporary files that have a name, for a process that must end without running destructors.

#include <string>

namespace nnferry {

void note_temporary_file(const std::string& path);
void forget_temporary_file(const std::string& path);

// Allocates nothing, so the handler of a faulty read may call it.
void remove_temporary_files();

}  // namespace nnferry
