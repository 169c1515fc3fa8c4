#include "runtime/steps/elementwise/elementwise.h"

#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

Description Elementwise::describe() const {
  return {"elementwise", static_cast<double>(rows * channels), kScale | kTermsAfterScale};
}

void Elementwise::run(const Call& call) const {
  const kernels::Epilogue epilogue = call.epilogue();
  const auto finish = [&](int64_t offset, int64_t some_rows, int64_t columns) {
    kernels::elementwise(call.read(0) + offset, some_rows, columns, epilogue.from(offset, 0),
                         call.write(0) + offset);
  };
  const auto floats = static_cast<double>(rows * channels);
  if (epilogue.scale || epilogue.shift || epilogue.slopes) {
    call.split(rows, floats, [&](Range part) { finish(part.begin * channels, part.size(), channels); });
  } else {
    // Nothing depends on the channel, so long rows fill the vectors best.
    call.split(rows * channels, floats, [&](Range part) { finish(part.begin, 1, part.size()); });
  }
}

}  // namespace nnferry::runtime
