#include "runtime/steps/control/control.h"

#include <cstring>

namespace nnferry::runtime {

void JumpUnless::run(const Call& call) const {
  const auto* condition = call.read<uint8_t>(0);
  if (!condition || *condition == 0) call.jump_to(target);
}

void EnterIteration::run(const Call& call) const {
  const auto* limit = call.read<int64_t>(kLimit);
  const auto* condition = call.read<uint8_t>(kCondition);
  if ((limit && *call.read<int64_t>(kCounter) >= *limit) || (condition && *condition == 0))
    call.jump_to(after_loop);
}

void NextIteration::run(const Call& call) const {
  ++*call.write<int64_t>(0);
  call.jump_to(entry);
}

void CopyBytes::run(const Call& call) const {
  const void* source = call.read<void>(0);
  source ? std::memmove(call.write<void>(0), source, bytes) : std::memset(call.write<void>(0), 0, bytes);
}

void MoveSlice::run(const Call& call) const {
  const int64_t counter = *call.read<int64_t>(1);
  const int64_t index = runs_backwards ? length - 1 - counter : counter;
  for (int64_t block = 0; block < outer; ++block) {
    const int64_t in_whole = (block * length + index) * row_bytes;
    const int64_t in_slice = block * row_bytes;
    std::memcpy(call.write<char>(0) + (writes_slice ? in_whole : in_slice),
                call.read<char>(0) + (writes_slice ? in_slice : in_whole), row_bytes);
  }
}

void Fail::run(const Call& call) const { call.require(false, message.data()); }

}  // namespace nnferry::runtime
