#include "runtime/steps/movement/rearrange.h"

#include <cstring>

#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

void Rearrange::run(const Call& call) const {
  for (size_t position = 0; position < parts.size(); ++position) {
    const kernels::Rearrangement& part = parts[position];
    call.split(part.parts(), static_cast<double>(part.size()), [&](Range some) {
      part.run(call.read<void>(position), call.write<char>(0) + first_bytes[position], some);
    });
  }
}

void Overwrite::run(const Call& call) const {
  char* output = call.write<char>(0);
  std::memcpy(output, call.read<char>(0), bytes);
  const char* next = call.read<char>(1);
  for (const Range& target : targets) {
    std::memcpy(output + target.begin, next, target.size());
    next += target.size();
  }
}

}  // namespace nnferry::runtime
