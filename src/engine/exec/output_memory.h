#pragma once

#include <cstdint>
#include <memory>

namespace nnferry::engine {

// Memory for results. Large buffers come back when their last user lets go, on any thread, and serve a later
// run: the first touch of fresh pages costs more than most kernels do.
class OutputMemory {
 public:
  OutputMemory();

  // It starts on a cache line, and may outlive this object.
  std::shared_ptr<void> take(int64_t bytes);

 private:
  struct Spares;
  std::shared_ptr<Spares> spares_;
};

}  // namespace nnferry::engine
