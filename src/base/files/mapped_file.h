#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace nnferry {

// A file's contents, mapped read-only for as long as any part of them is in use. A pipe is read to its end.
Bytes map_file(const std::string& path);

// While this lives, `map_file` on its thread reads files into memory instead of mapping them, up to `budget`
// bytes in all. Use it for models that stay loaded: a mapping breaks if someone overwrites the file in place.
class FileCopyScope {
 public:
  explicit FileCopyScope(int64_t budget = int64_t{1} << 31);
  ~FileCopyScope();
  FileCopyScope(const FileCopyScope&) = delete;
  FileCopyScope& operator=(const FileCopyScope&) = delete;

 private:
  int64_t outer_budget_;
};

// Drops the pages of a part of a mapped file from resident memory until they are read again. It does nothing
// to memory that is not from `map_file`.
void release_pages(std::string_view part);

}  // namespace nnferry
