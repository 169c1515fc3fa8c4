#pragma once

#include <map>
#include <string>

#include "base/bytes.h"

namespace nnferry {

// A pipe can be read only once. While this lives, `map_file` on its thread remembers what each pipe held.
class RememberingPipes {
 public:
  RememberingPipes();
  ~RememberingPipes();
  RememberingPipes(const RememberingPipes&) = delete;
  RememberingPipes& operator=(const RememberingPipes&) = delete;

 private:
  std::map<std::string, Bytes> contents_of_path_;
};

}  // namespace nnferry
