#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nnferry {

// An empty folder that lasts as long as this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::string path(const std::string& name = ".") const { return root_ + "/" + name; }
  std::string read(const std::string& name) const;
  std::vector<std::string> names() const;  // sorted

  // These create the folders on the way, and return the path.
  std::string write(const std::string& name, std::string_view contents) const;
  std::string link(const std::string& name, const std::string& target) const;

 private:
  std::string prepared_path(const std::string& name) const;

  std::string root_;
};

}  // namespace nnferry
