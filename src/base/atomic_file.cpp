#include "base/atomic_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <random>
#include <utility>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/mapped_file.h"
#include "base/progress.h"
#include "base/text.h"

namespace nnferry {
namespace {

// A write that itself runs into pages that are not yet mapped takes twice as long.
void touch_pages(std::string_view bytes) {
  constexpr size_t kPageBytes = 4096;
  const volatile char* first = bytes.data();
  for (size_t offset = 0; offset < bytes.size(); offset += kPageBytes) static_cast<void>(+first[offset]);
}

}  // namespace

AtomicFile::AtomicFile(const std::string& path, Progress* progress) : path_(path), progress_(progress) {
  struct stat existing {};
  const bool replaces = stat(path.c_str(), &existing) == 0;
  require(!replaces || S_ISREG(existing.st_mode), "cannot write {}: it is not a regular file", quote(path));

  const std::string name = fmt::format(".nnferry-{:08x}.tmp", std::random_device{}());
  temporary_path_ = std::filesystem::path(path).replace_filename(name);
  stream_ = std::fopen(temporary_path_.c_str(), "wbxe");
  if (stream_ == nullptr) fail_writing();
  // A private file stays private.
  if (replaces) fchmod(fileno(stream_), existing.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  constexpr size_t kPartBytes = 1 << 20;
  for (size_t start = 0; start < bytes.size(); start += kPartBytes) {
    poll_interrupt();
    const std::string_view part = bytes.substr(start, kPartBytes);
    touch_pages(part);
    if (std::fwrite(part.data(), 1, part.size(), stream_) != part.size()) fail_writing();
    release_pages(part);
    size_ += std::ssize(part);
    if (progress_ != nullptr) progress_->advance(std::ssize(part));
  }
}

void AtomicFile::finish() {
  if (stream_ != nullptr && std::fclose(std::exchange(stream_, nullptr)) != 0) fail_writing();
}

void AtomicFile::commit() {
  finish();
  if (std::rename(temporary_path_.c_str(), path_.c_str()) != 0) fail_writing();
  temporary_path_.clear();
}

void AtomicFile::fail_writing() const {
  const char* reason = std::strerror(errno);
  fail("cannot write {}: {}", quote(path_), reason);
}

void write_file(const std::string& path, std::string_view contents) {
  AtomicFile file(path);
  file.write(contents);
  file.commit();
}

}  // namespace nnferry
