#pragma once

#include <memory>
#include <mutex>

#include "kernels/simd/float_buffer.h"

namespace nnferry::engine {

// Memory for packed weights. They stream a third faster from huge pages, which most of them are too small to
// get. So those lie side by side, in the order in which a run first reads them. Any thread may use it.
class WeightPool {
 public:
  // As runtime::new_weights. The result may outlive the pool.
  std::shared_ptr<kernels::FloatBuffer> allocate(int64_t floats);

 private:
  void start_chunk();

  std::mutex mutex_;
  std::shared_ptr<kernels::FloatBuffer> chunk_;
  int64_t used_ = 0;  // of the chunk
  int64_t total_ = 0;
};

}  // namespace nnferry::engine
