#include "compiler/output/bundle.h"

#include <cstdint>
#include <cstring>

#include "base/files/mapped_file.h"
#include "compiler/output/elf_section.h"

namespace nnferry::compiler {

extern "C" [[gnu::weak]] const char nnferry_bundle[];

namespace {

Bytes bundle_of_program;

}  // namespace

void use_bundle_of(const std::string& program) {
  if (bundle_of_program.view.empty()) bundle_of_program = elf_section(map_file(program), ".nnferry_bundle");
}

Bundle bundled_files() {
  Bundle files;
  const char* next = bundle_of_program.view.empty() ? nnferry_bundle : bundle_of_program.view.data();
  while (next != nullptr && *next != 0) {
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
