// With `ceil_mode`, a window may be larger than the image; Hugging Face's EfficientNet pools so. Several
// runtimes refuse that, or divide by the size of the window.

#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

void pool_globally(Edit& edit) {
  const Node& node = edit.node();
  if (!is_any_of(node, {"AveragePool", "MaxPool"}) || node.outputs().size() > 1) return;
  const NodeOperands op(node);
  if (op.text("auto_pad") != "NOTSET" || !all_equal(op.integers("pads"), 0)) return;
  if (!all_equal(op.integers("dilations"), 1) || !is_float(op.dtype(0))) return;
  const Ints kernel = op.integers("kernel_shape");
  bool overhangs = false;
  for (int64_t axis = 0; axis < std::ssize(kernel); ++axis) {
    const std::optional<int64_t> size = Edit::dim(node.input(0), axis + 2).constant();
    if (!size || *size == 0 || kernel[axis] < *size || Edit::dim(node.output(), axis + 2) != 1) return;
    overhangs |= kernel[axis] > *size;
  }
  if (overhangs) edit.replace_with({edit.op("Global" + node.op_type, {node.input(0)})});
}

}  // namespace

Pass pools_pass() {
  return {.name = "pools",
          .summary = "Turns pooling with a window larger than the image into global pooling",
          .rule = pool_globally};
}

}  // namespace nnferry::simplify
