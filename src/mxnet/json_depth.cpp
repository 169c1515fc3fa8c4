#include "mxnet/json_depth.h"

#include <cstdint>

#include "base/error.h"

namespace nnferry::mxnet {

void require_shallow_json(std::string_view json) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t position = 0; position < json.size(); ++position) {
    const char c = json[position];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++position;
    if (in_string) continue;
    if (c == ']' || c == '}') --depth;
    if (c == '[' || c == '{')
      require(++depth <= kMaxJsonDepth, "the JSON is nested deeper than the limit of {}", kMaxJsonDepth);
  }
}

}  // namespace nnferry::mxnet
