#include "runtime/arena.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>

#include "kernels/simd/float_buffer.h"
#include "kernels/simd/range.h"

namespace nnferry::runtime {
namespace {

constexpr int64_t kCacheLine = kernels::kFloatsPerCacheLine * sizeof(float);

// The ranges of the arena that are not in use. The last is unbounded.
class Gaps {
 public:
  // The lowest gap that fits was also used most often, so it is the likeliest to be in the cache.
  int64_t take(int64_t size) {
    auto gap = ends_.begin();
    for (int tried = 1; gap->second - gap->first < size; ++tried)
      gap = tried < kMaxTries ? std::next(gap) : std::prev(ends_.end());
    const auto [begin, end] = *gap;
    ends_.erase(gap);
    if (begin + size < end) ends_[begin + size] = end;
    return begin;
  }

  void give_back(int64_t begin, int64_t size) {
    if (size == 0) return;
    int64_t end = begin + size;
    if (const auto after = ends_.extract(end)) end = after.mapped();
    const auto next = ends_.lower_bound(begin);
    if (next != ends_.begin() && std::prev(next)->second == begin) begin = std::prev(next)->first;
    ends_[begin] = end;
  }

 private:
  static constexpr int kMaxTries = 256;
  std::map<int64_t, int64_t> ends_ = {{0, INT64_MAX}};  // by their beginnings
};

std::vector<int64_t> buffers_of(Step& step) {
  std::vector<int64_t> buffers;
  step.for_each_slot([&](const Slot& slot) {
    if (slot.space == Slot::Space::kArena) buffers.push_back(slot.index);
  });
  return buffers;
}

// A result that replaces its addend is written to cache lines that have just been loaded.
bool can_replace_addend(const Plan& plan, const Step& step, const std::vector<int64_t>& buffers) {
  const auto is_named_once = [&](const Slot& slot) {
    return slot.space == Slot::Space::kArena && std::ranges::count(buffers, slot.index) == 1;
  };
  const Slot& addend = step.epilogue.addend;
  if (!is_named_once(addend)) return false;
  const Slot& result = step.writes.front();
  return is_named_once(result) && result.offset == addend.offset &&
         plan.buffers[result.index].size == plan.buffers[addend.index].size &&
         step.kernel.describe().can_overwrite_addend;
}

}  // namespace

void lay_out_arena(Plan& plan) {
  std::vector<const Step*> last_use(plan.buffers.size());
  for (Step& step : plan.steps) {
    for (const int64_t index : buffers_of(step)) last_use[index] = &step;
  }

  Gaps gaps;
  std::vector<bool> placed(plan.buffers.size());
  plan.arena_size = 0;
  for (Step& step : plan.steps) {
    plan.task_scratch = std::max(plan.task_scratch, kernels::round_up(step.task_scratch, kCacheLine));
    const std::vector<int64_t> buffers = buffers_of(step);
    if (can_replace_addend(plan, step, buffers)) {
      const int64_t addend = step.epilogue.addend.index;
      const int64_t result = step.writes.front().index;
      if (placed[addend] && last_use[addend] == &step && !placed[result]) {
        plan.buffers[result].offset = plan.buffers[addend].offset;
        placed[result] = true;
        last_use[addend] = nullptr;  // the memory is released with the result
      }
    }
    for (const int64_t index : buffers) {
      if (placed[index]) continue;
      placed[index] = true;
      ArenaBuffer& buffer = plan.buffers[index];
      const int64_t size = kernels::round_up(buffer.size, kCacheLine);
      buffer.offset = gaps.take(size);
      plan.arena_size = std::max(plan.arena_size, buffer.offset + size);
    }
    for (const int64_t index : buffers) {
      if (last_use[index] != &step) continue;
      last_use[index] = nullptr;  // a step may name a buffer twice
      gaps.give_back(plan.buffers[index].offset, kernels::round_up(plan.buffers[index].size, kCacheLine));
    }
  }
}

}  // namespace nnferry::runtime
