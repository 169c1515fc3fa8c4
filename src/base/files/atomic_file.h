#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/process/signal_hold.h"

namespace nnferry {

class Progress;

// A file that appears whole or not at all. Whatever `path` held stays as it was until `commit`, and stays
// readable through existing mappings after it, so the input may be the output. A link is replaced itself, so
// other names keep the old contents. A stream gets the bytes at `commit`.
//
// The file has no name while it is written, so nothing is left however the process ends. Where the file
// system cannot do that, it has a temporary name, and signals wait until that is gone.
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

  // Takes the permissions and the owner of that file, if there is one. Those of `path` are taken anyway.
  void take_access_of(const std::string& other);
  // Where this process can read what was written so far, until `finish` or `commit`.
  std::string staged_path();

  // Ends the writing and frees the descriptor. Only needed where very many files wait to be committed.
  void finish();
  void commit();

 private:
  friend void commit_together(const std::vector<AtomicFile*>& files,
                              const std::vector<std::string>& obsolete);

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

// Commits files of one folder and removes the `obsolete` ones there: all of that, or on failure none. The
// first file is the one that refers to the others. It goes first and comes last, so not even SIGKILL can
// leave it beside files that are not its own; the old files are then in a folder `nnferry-old-*`.
void commit_together(const std::vector<AtomicFile*>& files, const std::vector<std::string>& obsolete = {});

void write_file(const std::string& path, std::string_view contents);

// Whether anything has that name, if only a link that leads nowhere.
bool is_taken(const std::string& path);

// Whether `path` leads to a FIFO, a device or the standard output, which are written to and not replaced.
bool is_stream(const std::string& path);
bool is_standard_output(const std::string& path);

// Whether writing to `path` changes what is read through `other`.
bool replaces(const std::string& path, const std::string& other);

}  // namespace nnferry
