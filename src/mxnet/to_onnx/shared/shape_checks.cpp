#include "mxnet/to_onnx/shared/shape_checks.h"

#include "base/error.h"
#include "base/text.h"

namespace nnferry::mxnet {

void require_rank(const Value* x, int64_t rank) {
  require(Builder::rank(x) == rank, "it needs an input of rank {}, but gets {}", rank,
          to_string(Builder::shape(x)));
}

void require_least_rank(const Value* x, int64_t rank) {
  require(Builder::rank(x) >= rank, "it needs an input of rank {} or more, but gets {}", rank,
          to_string(Builder::shape(x)));
}

void require_width(const Dim& found, const Dim& expected, std::string_view noun) {
  require(equal(found, expected) != Truth::kNo, "its weights are for {} {}, but its input has {}",
          printable(expected.text()), noun, printable(found.text()));
}

}  // namespace nnferry::mxnet
