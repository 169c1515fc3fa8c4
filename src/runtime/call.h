#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>

#include "kernels/simd/float_buffer.h"
#include "kernels/simd/range.h"
#include "runtime/host.h"
#include "runtime/plan.h"
#include "runtime/thread_pool.h"

namespace nnferry::runtime {

// The least work that is worth handing a task to another thread.
constexpr double kFlopsPerTask = 500'000;
constexpr double kFloatsPerTask = 16'000;

struct LazyConstant;
using Fallback = std::function<void(const Call&)>;

// What the slots of a plan stand for in one run.
struct Memory {
  std::byte* arena;
  std::span<const ArenaBuffer> buffers;
  std::span<const void* const> inputs;
  std::span<void* const> outputs;
  std::span<const void* const> constants;
  const LazyConstant* lazy;
  std::span<const Fallback> fallbacks;
  std::byte* task_scratch;  // `task_scratch_size` bytes for each thread
  int64_t task_scratch_size;
  // A plan over a growing cache is made for the most rows that it takes. This run has so many fewer.
  int64_t spare_rows = 0;
  mutable int64_t next_step = 0;  // only compiled models have steps that change it
};

// What a kernel's `run` sees: the memory of its step, and the threads. Nothing here allocates.
class Call {
 public:
  Call(const Step& step, const Memory& memory, ThreadPool& pool)
      : step_(step), memory_(memory), pool_(pool) {}

  // Null for an empty slot.
  template <class T = float>
  const T* read(size_t position) const {
    return static_cast<const T*>(readable(step_.reads[position]));
  }
  template <class T = float>
  T* write(size_t position) const {
    return static_cast<T*>(writable(step_.writes[position]));
  }
  // Whether the slot holds lazy weights, and this is the first call for them.
  bool is_first_use(size_t position) const {
    const Slot& slot = step_.reads[position];
    return slot.space == Slot::Space::kLazy && host::note_lazy_use(memory_, slot.index);
  }
  size_t read_count() const { return step_.reads.size(); }
  kernels::Epilogue epilogue() const;
  int64_t spare_rows() const { return memory_.spare_rows; }

  // To be called inside a task. It starts on a cache line and holds what an earlier task left.
  template <class T = float>
  T* task_scratch() const {
    return reinterpret_cast<T*>(memory_.task_scratch + pool_.thread_index() * memory_.task_scratch_size);
  }

  // Ends the run with an error unless the condition holds. Not to be called inside a task.
  template <class... Integers>
  void require(bool condition, const char* format, Integers... numbers) const {
    if (!condition) host::fail(memory_, format, {numbers...});
  }
  void require_index(int64_t index, int64_t size) const {
    require(index >= -size && index < size, "index {} is outside [{}, {}]", index, -size, size - 1);
  }
  void jump_to(int64_t step) const { memory_.next_step = step; }
  void fall_back(int64_t index) const { memory_.fallbacks[index](*this); }

  ThreadPool& pool() const { return pool_; }

  // At most `affordable` tasks, and the same number for each thread where there are enough.
  int64_t tasks_worth(double affordable) const;

  // Shares `count` items, which together touch about `floats` numbers, among the threads: work(Range).
  template <class Work>
  void split(int64_t count, double floats, const Work& work) const {
    const kernels::Range all{0, count};
    const int64_t parts = std::min(count, tasks_worth(floats / kFloatsPerTask));
    if (parts == 1) return work(all);
    pool_.parallel_for(parts, [&](int64_t part) { work(all.part(part, parts)); });
  }

 private:
  const void* readable(const Slot& slot) const;
  void* writable(const Slot& slot) const;

  const Step& step_;
  const Memory& memory_;
  ThreadPool& pool_;
};

}  // namespace nnferry::runtime
