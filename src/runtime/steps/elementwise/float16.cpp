#include "runtime/steps/elementwise/float16.h"

#include "kernels/elementwise/float16.h"
#include "runtime/call.h"

namespace nnferry::runtime {

void ConvertFloat16::run(const Call& call) const {
  const auto widen = is_bfloat16 ? kernels::widen_bfloat16 : kernels::widen_float16;
  const auto narrow = is_bfloat16 ? kernels::narrow_to_bfloat16 : kernels::narrow_to_float16;
  call.split(count, static_cast<double>(count), [&](kernels::Range part) {
    if (widens) {
      widen(call.read<uint16_t>(0) + part.begin, part.size(), call.write(0) + part.begin);
    } else {
      narrow(call.read(0) + part.begin, part.size(), call.write<uint16_t>(0) + part.begin);
    }
  });
}

}  // namespace nnferry::runtime
