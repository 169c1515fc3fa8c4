#pragma once

#include <map>
#include <string>

#include "base/bytes.h"

namespace nnferry {

// A pipe can be read only once. While this lives, `map_file` on its thread caches the contents of each pipe.
class PipeCache {
 public:
  PipeCache();
  ~PipeCache();
  PipeCache(const PipeCache&) = delete;
  PipeCache& operator=(const PipeCache&) = delete;

 private:
  std::map<std::string, Bytes> contents_of_path_;
};

}  // namespace nnferry
