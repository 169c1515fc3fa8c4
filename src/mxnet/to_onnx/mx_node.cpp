#include "mxnet/to_onnx/mx_node.h"

#include <algorithm>

#include "base/error.h"
#include "base/options.h"
#include "base/text.h"

namespace nnferry::mxnet {
namespace {

bool may_fit(const Shape& found, const Shape& needed) {
  return std::ranges::equal(found, needed,
                            [](const Dim& a, const Dim& b) { return equal(a, b) != Truth::kNo; });
}

}  // namespace

Value* MxNode::input(size_t position) {
  require(position < inputs_.size(), "it has {}; with these attributes it needs at least {}",
          counted(std::ssize(inputs_), "input"), position + 1);
  taken_[position] = true;
  return inputs_[position];
}

Values MxNode::inputs() {
  require(!inputs_.empty(), "it has no inputs; it needs at least 1");
  taken_.assign(inputs_.size(), true);
  return inputs_;
}

Value* MxNode::input(size_t position, const Shape& shape) {
  Value* value = input(position);
  const Shape& found = Builder::shape(value);
  require(may_fit(found, shape), "its input {} has shape {}, but must have {}", position, to_string(found),
          to_string(shape));
  return value;
}

Value* MxNode::weight(size_t position, const Shape& shape) {
  Value* value = input(position);
  const Shape& found = Builder::shape(value);
  require(may_fit(found, shape),
          "weight {} has shape {}, but the node needs {}; give the .params file that was saved with this "
          "graph, with {}",
          quote(value->name()), to_string(found), to_string(shape), Option::kParams);
  return value;
}

void MxNode::note(const std::string& text) {
  if (std::ranges::count(notes_, text) == 0) notes_.push_back(text);
}

void MxNode::require_all_used() const {
  require_all_read();
  for (size_t position = 0; position < inputs_.size(); ++position) {
    require(taken_[position] || inputs_[position] == nullptr, "it has {}; with these attributes it takes {}",
            counted(std::ssize(inputs_), "input"), position);
  }
}

}  // namespace nnferry::mxnet
