#include "support/scratch_folder.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/files/atomic_file.h"
#include "base/files/mapped_file.h"

namespace nnferry {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder() : root_(fs::temp_directory_path() / "nnferry-XXXXXX") {
  require(mkdtemp(root_.data()) != nullptr, "cannot create {}", root_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string ScratchFolder::read(const std::string& name) const {
  return std::string(map_file(path(name)).view);
}

std::vector<std::string> ScratchFolder::names() const {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(root_))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::string ScratchFolder::prepared_path(const std::string& name) const {
  fs::create_directories(fs::path(path(name)).parent_path());
  return path(name);
}

std::string ScratchFolder::write(const std::string& name, std::string_view contents) const {
  write_file(prepared_path(name), contents);
  return path(name);
}

std::string ScratchFolder::link(const std::string& name, const std::string& target) const {
  fs::create_symlink(target, prepared_path(name));
  return path(name);
}

}  // namespace nnferry
