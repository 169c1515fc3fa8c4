#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/process/signal_hold.h"

namespace nnferry {

class Progress;

// A file that appears whole or not at all. The old file at `path` is untouched until `commit`, and existing
// mappings of it stay valid afterwards, so a command's input may also be its output. If `path` is a link, the
// link is replaced and its target keeps the old contents. A stream receives all bytes at `commit`.
//
// The file has no name while it is written, so nothing is left behind if the process dies. On a file system
// without O_TMPFILE it has a temporary name, and fatal signals are deferred while that name exists.
class AtomicFile {
 public:
  // `progress` advances by the bytes written.
  explicit AtomicFile(const std::string& path, Progress* progress = nullptr);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  // If the bytes come from a mapped file, their pages are released once they are written.
  void write(std::string_view bytes);
  int64_t size() const { return size_; }

  // Copies the permissions and the owner from `other`, if it exists. The constructor does so for `path`.
  void take_access_of(const std::string& other);
  // Where this process can read what was written so far, until `finish` or `commit`.
  std::string staged_path();

  // Ends the writing and frees the descriptor. Only needed where very many files wait to be committed.
  void finish();
  void commit();

 private:
  friend void commit_together(const std::vector<AtomicFile*>& files, const std::vector<std::string>& obsolete,
                              const std::vector<AtomicFile*>& stand_in);

  void open_staged();
  void put(int descriptor, std::string_view bytes) const;
  void flush();
  void sync();
  void name_and_close();
  void send_to_stream();
  void stop_if_interrupted() const;

  std::string path_;
  Progress* progress_;
  bool is_stream_;
  int descriptor_ = -1;
  std::string temporary_path_;  // empty while the file has no name, and once it is committed
  std::optional<SignalHold> hold_;
  std::string buffer_;
  int64_t size_ = 0;
};

// Commits several files in one folder and removes the `obsolete` ones there, all or nothing. The first file
// must be the one that refers to the others, such as a model with external data. Its old version is removed
// first and its new version appears last, so even SIGKILL cannot leave a model beside the wrong data. After
// such a kill, the old files are in a folder `nnferry-old-*`, unless `rename_together` could switch at once.
//
// `stand_in` is a copy whose first file has the same path, and whose others have new names. It takes the old
// version's place meanwhile, so that one of the three is whole at every instant.
void commit_together(const std::vector<AtomicFile*>& files, const std::vector<std::string>& obsolete = {},
                     const std::vector<AtomicFile*>& stand_in = {});

void write_file(const std::string& path, std::string_view contents);

// Whether anything exists at `path`. A dangling link counts.
bool is_taken(const std::string& path);

// Whether `path` leads to a FIFO, a device or the standard output, which are written to and not replaced.
bool is_stream(const std::string& path);
bool is_standard_output(const std::string& path);

// Whether writing to `path` changes what is read through `other`.
bool replaces(const std::string& path, const std::string& other);

}  // namespace nnferry
