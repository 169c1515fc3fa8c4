#include "runtime/call.h"

namespace nnferry::runtime {
namespace {

// More tasks than threads, so that a thread that is held up leaves its share to the others.
constexpr int64_t kTasksPerThread = 4;

const void* offset_by(const void* address, int64_t bytes) {
  return static_cast<const std::byte*>(address) + bytes;
}

}  // namespace

void* Call::writable(const Slot& slot) const {
  if (slot.space == Slot::Space::kArena)
    return memory_.arena + memory_.buffers[slot.index].offset + slot.offset;
  return slot ? static_cast<std::byte*>(memory_.outputs[slot.index]) + slot.offset : nullptr;
}

const void* Call::readable(const Slot& slot) const {
  switch (slot.space) {
    case Slot::Space::kInput:
      return offset_by(memory_.inputs[slot.index], slot.offset);
    case Slot::Space::kConstant:
      return offset_by(memory_.constants[slot.index], slot.offset);
    case Slot::Space::kLazy:
      return offset_by(host::lazy_address(memory_, slot.index), slot.offset);
    default:
      return writable(slot);
  }
}

kernels::Epilogue Call::epilogue() const {
  const auto floats = [&](const Slot& slot) {
    return slot ? static_cast<const float*>(readable(slot)) : nullptr;
  };
  const Epilogue& terms = step_.epilogue;
  return {floats(terms.scale), floats(terms.shift), floats(terms.addend), floats(terms.slopes),
          terms.activation};
}

int64_t Call::tasks_worth(double affordable) const {
  const int64_t threads = pool_.threads();
  if (threads == 1 || affordable < 2) return 1;
  const auto tasks =
      static_cast<int64_t>(std::min(affordable, static_cast<double>(threads * kTasksPerThread)));
  return tasks < threads ? tasks : tasks / threads * threads;
}

}  // namespace nnferry::runtime
