#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "ir/stored_tensor.h"

namespace nnferry {

class AtomicFile;

// Where a tensor's elements lie outside its model.
struct ExternalRange {
  std::string location;  // a path from the model's folder
  int64_t offset = 0;
  int64_t length = 0;
};

// The data files of one model, each mapped once. They must lie under the model's folder or, if the model is a
// symbolic link, under that of its target or in the same Hugging Face cache. A model without a path has none.
class ExternalDataReader {
 public:
  explicit ExternalDataReader(std::string model_path) : model_path_(std::move(model_path)) {}

  Bytes read(const ExternalRange& range);
  // Makes reads of `location` return these contents instead of the file's.
  void provide(const std::string& location, Bytes contents);

 private:
  std::string resolve(const std::string& location) const;

  std::string model_path_;
  std::map<std::string, std::string> path_of_location_;
  std::map<std::string, Bytes> contents_of_path_;
};

// Lays out the one data file of a model that is being written. The tensors must outlive it.
class ExternalDataWriter {
 public:
  // The name of the data file in the model's folder. Without one, all tensors stay inside the model.
  std::string location;
  // Tensors that were external always stay so. If this is set, all other large tensors become external too.
  bool takes_large_tensors = false;

  // Nothing for a tensor that stays inside the model. The same elements always get the same range.
  std::optional<ExternalRange> place(const StoredTensor& stored);
  bool empty() const { return blocks_.empty(); }
  int64_t size() const { return empty() ? 0 : blocks_.back().offset + std::ssize(blocks_.back().bytes); }
  void write_to(AtomicFile& file) const;

 private:
  struct Block {
    int64_t offset;
    std::string_view bytes;
  };

  std::vector<Block> blocks_;
  std::map<std::pair<const char*, size_t>, int64_t> offset_of_bytes_;
};

}  // namespace nnferry
