#include "mxnet/files/json_limits.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/error.h"
#include "ir/model_limits.h"

namespace nnferry::mxnet {
namespace {

// The position of the quote that closes the one at `open`, or the end.
size_t end_of_string(std::string_view json, size_t open) {
  size_t position = open + 1;
  while (position < json.size() && json[position] != '"') position += json[position] == '\\' ? 2 : 1;
  return std::min(position, json.size());
}

// A key with an escape sequence could also spell "nodes", so it is counted to be safe.
bool may_spell_nodes(std::string_view key) { return key == "nodes" || key.find('\\') != key.npos; }

}  // namespace

void require_json_within_limits(std::string_view json) {
  std::vector<char> lists_nodes;  // for each open list or object, whether it is a "nodes" list
  std::string_view last_string;
  int64_t nodes = 0;
  for (size_t position = 0; position < json.size(); ++position) {
    const char c = json[position];
    if (c == '"') {
      const size_t end = end_of_string(json, position);
      last_string = json.substr(position + 1, end - position - 1);
      position = end;
    } else if (c == '[' || c == '{') {
      lists_nodes.push_back(c == '[' && may_spell_nodes(last_string));
      require(lists_nodes.size() <= kMaxJsonDepth, "the JSON is nested deeper than the limit of {}",
              kMaxJsonDepth);
    } else if ((c == ']' || c == '}') && !lists_nodes.empty()) {
      lists_nodes.pop_back();
    }
    if (c != '[' && c != ',') continue;
    last_string = {};
    if (!lists_nodes.empty() && lists_nodes.back()) require_node_count(++nodes);
  }
}

}  // namespace nnferry::mxnet
