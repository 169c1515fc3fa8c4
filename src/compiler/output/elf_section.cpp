#include "compiler/output/elf_section.h"

#include <elf.h>

namespace nnferry::compiler {
namespace {

template <class Header>
Header header_at(std::string_view file, size_t offset) {
  Header header = {};
  file.copy(reinterpret_cast<char*>(&header), sizeof header, offset);
  return header;
}

}  // namespace

Bytes elf_section(const Bytes& file, std::string_view name) {
  const auto elf = header_at<Elf64_Ehdr>(file.view, 0);
  const auto section = [&](size_t index) {
    return header_at<Elf64_Shdr>(file.view, elf.e_shoff + index * elf.e_shentsize);
  };
  const std::string_view names = file.view.substr(section(elf.e_shstrndx).sh_offset);
  for (size_t index = 0; index < elf.e_shnum; ++index) {
    const Elf64_Shdr found = section(index);
    if (name == &names.at(found.sh_name))
      return file.sharing(file.view.substr(found.sh_offset, found.sh_size));
  }
  return {};
}

}  // namespace nnferry::compiler
