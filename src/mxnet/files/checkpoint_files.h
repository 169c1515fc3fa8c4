#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "formats/archive/unpack_limit.h"

namespace nnferry::mxnet {

// A symbol file and the files beside it, on disk or in an archive.
class CheckpointFiles {
 public:
  // `symbol` was read from `path`.
  CheckpointFiles(Bytes symbol, std::string path) : symbol_(std::move(symbol)), path_(std::move(path)) {}
  // These fail unless there is exactly one graph.
  static CheckpointFiles in_folder(const std::string& path);
  static CheckpointFiles in_archive(const Bytes& contents, const std::string& path);

  const Bytes& symbol() const { return symbol_; }
  // For a member of an archive, as if the archive were a folder.
  const std::string& symbol_path() const { return path_; }
  // "net" for net-symbol.json and net.json.
  std::string prefix() const;
  // Whether the files beside the graph can belong to no other.
  bool is_only_graph() const { return is_only_graph_; }

  // The names of the files beside the graph, sorted.
  std::vector<std::string> names() const;
  std::string path_of(const std::string& name) const;
  Bytes read(const std::string& name) const;
  // The limit for unpacking a file that is itself compressed, so that the compression ratios of nested
  // archives do not multiply.
  int64_t max_unpacked_bytes() const { return max_unpacked_bytes_; }

 private:
  Bytes symbol_;
  std::string path_;
  bool is_only_graph_ = false;
  int64_t max_unpacked_bytes_ = kMaxUnpackedBytes;
  std::optional<std::map<std::string, Bytes>> members_;  // by name; absent for files on disk
};

}  // namespace nnferry::mxnet
