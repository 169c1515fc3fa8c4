#include "base/files/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <memory>
#include <random>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/files/mapped_file.h"
#include "base/files/renames.h"
#include "base/files/temporary_files.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "base/text.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBufferBytes = 1 << 16;

// Faults the pages in first. A `write` that has to do so itself takes twice as long.
void touch_pages(std::string_view bytes) {
  constexpr size_t kPageBytes = 4096;
  const volatile char* first = bytes.data();
  for (size_t offset = 0; offset < bytes.size(); offset += kPageBytes) static_cast<void>(+first[offset]);
}

[[noreturn]] void fail_writing(const std::string& path, int error = errno) {
  fail("cannot write {}: {}", quote(path), std::strerror(error));
}

fs::path folder_of(const std::string& path) { return fs::path(path).replace_filename("."); }

std::string temporary_name_in(const fs::path& folder) {
  return folder / fmt::format(".nnferry-{:08x}.tmp", std::random_device{}());
}

std::string path_of_descriptor(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

// The canonical path, except that a link in the last component is not followed.
fs::path folder_entry(const fs::path& path) {
  std::error_code missing;
  return fs::weakly_canonical(folder_of(path), missing) / path.filename();
}

}  // namespace

AtomicFile::AtomicFile(const std::string& path, Progress* progress)
    : path_(path), progress_(progress), is_stream_(is_stream(path)) {
  struct stat existing {};
  if (stat(path.c_str(), &existing) == 0) {
    require(is_stream_ || S_ISREG(existing.st_mode), "cannot write {}: it is not a regular file",
            quote(path));
  } else if (errno == ENAMETOOLONG) {
    fail_writing(path);
  }
  open_staged();
  take_access_of(path);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (temporary_path_.empty()) return;
  unlink(temporary_path_.c_str());
  forget_temporary_file(temporary_path_);
}

void AtomicFile::open_staged() {
  const fs::path folder = is_stream_ ? fs::temp_directory_path() : folder_of(path_);
  const mode_t mode = is_stream_ ? 0600 : 0666;
  descriptor_ = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  if (descriptor_ >= 0) {
    // Giving the file a name later needs /proc.
    if (access(path_of_descriptor(descriptor_).c_str(), F_OK) == 0) return;
    close(descriptor_);
  }
  hold_.emplace();
  temporary_path_ = temporary_name_in(folder);
  descriptor_ = open(temporary_path_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
  if (descriptor_ < 0) fail_writing(path_);
  note_temporary_file(temporary_path_);
}

void AtomicFile::take_access_of(const std::string& other) {
  struct stat status {};
  if (is_stream_ || stat(other.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  // Only root may give a file away, and some file systems have neither owners nor permissions.
  if (fchown(descriptor_, status.st_uid, status.st_gid) != 0)
    std::ignore = fchown(descriptor_, static_cast<uid_t>(-1), status.st_gid);
  fchmod(descriptor_, status.st_mode & 0777);
}

void AtomicFile::write(std::string_view bytes) {
  constexpr size_t kPartBytes = 1 << 20;
  for (size_t start = 0; start < bytes.size(); start += kPartBytes) {
    stop_if_interrupted();
    const std::string_view part = bytes.substr(start, kPartBytes);
    if (buffer_.size() + part.size() > kBufferBytes) flush();
    if (part.size() > kBufferBytes) {
      touch_pages(part);
      put(descriptor_, part);
    } else {
      buffer_ += part;
    }
    release_pages(part);
    size_ += std::ssize(part);
    if (progress_ != nullptr) progress_->advance(std::ssize(part));
  }
}

void AtomicFile::stop_if_interrupted() const {
  poll_interrupt();
  if (SignalHold::is_signal_waiting()) fail_writing(path_, EINTR);
}

void AtomicFile::put(int descriptor, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_writing(path_);
    if (count > 0) bytes.remove_prefix(count);
    stop_if_interrupted();
  }
}

void AtomicFile::flush() {
  put(descriptor_, buffer_);
  buffer_.clear();
}

std::string AtomicFile::staged_path() {
  flush();
  return temporary_path_.empty() ? path_of_descriptor(descriptor_) : temporary_path_;
}

void AtomicFile::sync() {
  if (descriptor_ < 0 || is_stream_) return;
  flush();
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail_writing(path_);
}

void AtomicFile::name_and_close() {
  if (descriptor_ < 0 || is_stream_) return;
  const std::string staged = staged_path();
  if (temporary_path_.empty()) {
    hold_.emplace();
    const std::string name = temporary_name_in(folder_of(path_));
    if (linkat(AT_FDCWD, staged.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) fail_writing(path_);
    temporary_path_ = name;
    note_temporary_file(name);
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail_writing(path_);
}

void AtomicFile::send_to_stream() {
  const Bytes contents = map_file(staged_path());
  // If the standard output is redirected to a file, reopening it would write from the file's start.
  const int stream =
      is_standard_output(path_) ? dup(STDOUT_FILENO) : open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  if (stream < 0) fail_writing(path_);
  const auto close_stream = [](const int* descriptor) { close(*descriptor); };
  const std::unique_ptr<const int, decltype(close_stream)> closing(&stream, close_stream);
  put(stream, contents.view);
}

void AtomicFile::finish() {
  sync();
  name_and_close();
}

void AtomicFile::commit() { commit_together({this}); }

void commit_together(const std::vector<AtomicFile*>& files, const std::vector<std::string>& obsolete,
                     const std::vector<AtomicFile*>& stand_in) {
  std::vector<AtomicFile*> stored;
  std::vector<std::string> old_paths;
  for (AtomicFile* file : files) {
    if (file->is_stream_) {
      file->send_to_stream();
      continue;
    }
    stored.push_back(file);
    if (is_taken(file->path_)) old_paths.push_back(file->path_);
  }
  old_paths.insert(old_paths.end(), obsolete.begin(), obsolete.end());
  const size_t lasting = stored.size();
  stored.insert(stored.end(), stand_in.begin(), stand_in.end());
  // fsync is slow, so it is used only where a power failure could lose a file that is being replaced.
  if (!old_paths.empty()) {
    for (AtomicFile* file : stored) file->sync();
  }
  for (AtomicFile* file : stored) file->name_and_close();
  for (const AtomicFile* file : stored) file->stop_if_interrupted();

  std::vector<Rename> renames;
  for (const AtomicFile* file : stored) renames.push_back({file->temporary_path_, file->path_});
  rename_together({renames.begin(), renames.begin() + lasting}, old_paths,
                  {renames.begin() + lasting, renames.end()});
  for (AtomicFile* file : stored) {
    forget_temporary_file(std::exchange(file->temporary_path_, ""));
    file->hold_.reset();
  }
}

void write_file(const std::string& path, std::string_view contents) {
  AtomicFile file(path);
  file.write(contents);
  file.commit();
}

bool is_standard_output(const std::string& path) {
  struct stat named {};
  struct stat output {};
  return stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
         named.st_dev == output.st_dev && named.st_ino == output.st_ino;
}

bool is_taken(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

bool is_stream(const std::string& path) {
  std::error_code missing;
  return fs::is_fifo(path, missing) || fs::is_character_file(path, missing) ||
         (fs::is_symlink(path, missing) && is_standard_output(path));
}

bool replaces(const std::string& path, const std::string& other) {
  if (path.empty() || other.empty()) return false;
  constexpr int kMaxLinks = 40;
  const fs::path replaced = folder_entry(path);
  fs::path entry = folder_entry(other);
  for (int links = 0; links < kMaxLinks && entry != replaced; ++links) {
    std::error_code no_link;
    const fs::path target = fs::read_symlink(entry, no_link);
    if (no_link) return false;
    entry = folder_entry(entry.parent_path() / target);
  }
  return entry == replaced;
}

}  // namespace nnferry
