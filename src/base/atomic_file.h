#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace nnferry {

class Progress;

// A file that appears whole or not at all. Whatever `path` held stays as it was until `commit`, and stays
// readable through existing mappings after it, so the input may be the output.
class AtomicFile {
 public:
  // `progress` advances by the bytes written.
  explicit AtomicFile(const std::string& path, Progress* progress = nullptr);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  // Bytes of a mapped file do not stay in this process's memory.
  void write(std::string_view bytes);
  int64_t size() const { return size_; }

  // Raises any error of writing. Where files belong together, finish all before committing any.
  void finish();
  void commit();

 private:
  [[noreturn]] void fail_writing() const;

  std::string path_;
  Progress* progress_;
  std::string temporary_path_;  // empty once committed
  std::FILE* stream_ = nullptr;
  int64_t size_ = 0;
};

void write_file(const std::string& path, std::string_view contents);

}  // namespace nnferry
