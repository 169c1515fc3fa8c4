#pragma once

#include <cstdint>
#include <memory>

namespace nnferry::engine {

// Memory for results. A large buffer returns to this pool when its last reference is dropped, on any thread,
// and a later run reuses it: the page faults of fresh memory cost more than most kernels.
class OutputMemory {
 public:
  OutputMemory();

  // It starts on a cache line, and may outlive this object.
  std::shared_ptr<void> take(int64_t bytes);
  // Whether it is one of those large buffers.
  static bool is_pooled(const std::shared_ptr<const void>& memory);

 private:
  struct Spares;
  struct Return;
  std::shared_ptr<Spares> spares_;
};

}  // namespace nnferry::engine
