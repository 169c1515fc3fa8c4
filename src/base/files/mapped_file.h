#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace nnferry {

// A file's contents, mapped read-only for as long as any part of them is in use. A pipe is read to its end.
Bytes map_file(const std::string& path);

// A mapped file must not be overwritten in place, which nobody can promise for a model that is kept. While
// this lives, `map_file` on its thread reads files into memory instead, up to `budget` bytes in all.
class CopyingFiles {
 public:
  explicit CopyingFiles(int64_t budget = int64_t{1} << 31);
  ~CopyingFiles();
  CopyingFiles(const CopyingFiles&) = delete;
  CopyingFiles& operator=(const CopyingFiles&) = delete;

 private:
  int64_t outer_budget_;
};

// Stops a part of a mapped file from counting as this process's memory until it is read again. Other memory
// is left alone.
void release_pages(std::string_view part);

}  // namespace nnferry
