#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace nnferry {

// What a file stores about a model, graph, node or value that does not affect the computation. It is kept so
// that saving loses nothing.
struct Annotations {
  std::string doc;
  std::vector<std::pair<std::string, std::string>> metadata;
  // Protobuf fields that the IR does not model, as they were encoded.
  std::string other_fields;
  // A bit for each field number that the file stated, even as empty or zero.
  uint32_t stated_fields = 0;
};

}  // namespace nnferry
