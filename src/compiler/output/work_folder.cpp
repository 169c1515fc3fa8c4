#include "compiler/output/work_folder.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "base/error.h"
#include "base/text.h"

namespace nnferry::compiler {

WorkFolder::WorkFolder(const std::string& output_folder) : output_(std::filesystem::absolute(output_folder)) {
  std::error_code error;
  has_created_output_ = std::filesystem::create_directories(output_, error);
  require(!error, "cannot use {} as a folder: {}", quote(output_folder), error.message());
  std::string pattern = (output_ / ".nnferry-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr)
    fail("cannot write into {}: {}", quote(output_folder), std::strerror(errno));
  own_ = pattern;
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(own_, ignored);
  if (has_created_output_) std::filesystem::remove(output_, ignored);  // only if it is empty
}

void WorkFolder::write(std::string_view name, std::span<const std::string_view> parts) const {
  std::filesystem::create_directories((own_ / name).parent_path());
  std::ofstream file(own_ / name, std::ios::binary);
  for (const std::string_view part : parts) file << part;
  file.close();
  if (!file) fail("cannot write into {}: {}", quote(output_.string()), std::strerror(errno));
}

void WorkFolder::deliver(const std::vector<std::string>& names) {
  poll_interrupt();
  for (const std::string& name : names) {
    const std::filesystem::path target = output_ / name;
    if (std::filesystem::is_directory(own_ / name) && std::filesystem::exists(target))
      std::filesystem::rename(target, own_ / (name + ".old"));
    std::filesystem::rename(own_ / name, target);
  }
}

}  // namespace nnferry::compiler
