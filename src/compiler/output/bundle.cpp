#include "compiler/output/bundle.h"

#include <cstdint>
#include <cstring>

namespace nnferry::compiler {

extern "C" const char nnferry_bundle[];

Bundle bundled_files() {
  Bundle files;
  for (const char* next = nnferry_bundle; *next != 0;) {
    const std::string_view name = next;
    next += name.size() + 1;
    uint64_t size = 0;
    std::memcpy(&size, next, sizeof size);
    files[name] = {next + sizeof size, size};
    next += sizeof size + size;
  }
  return files;
}

}  // namespace nnferry::compiler
