#include "runtime/steps/elementwise/float16.h"

#include "kernels/elementwise/float16.h"
#include "runtime/call.h"

namespace nnferry::runtime {

void ConvertFloat16::run(const Call& call) const {
  call.split(count, static_cast<double>(count), [&](kernels::Range part) {
    if (widens) {
      kernels::widen_float16(call.read<uint16_t>(0) + part.begin, part.size(), call.write(0) + part.begin);
    } else {
      kernels::narrow_to_float16(call.read(0) + part.begin, part.size(),
                                 call.write<uint16_t>(0) + part.begin);
    }
  });
}

}  // namespace nnferry::runtime
