#include "kernels/movement/rearrange.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/movement/layout.h"

namespace nnferry::kernels {
namespace {

using Loop = Rearrangement::Loop;

std::vector<Loop> loops_of(const View& view) {
  std::vector<Loop> loops;
  for (const View::Loop& loop : view.loops) loops.push_back({loop.size, loop.stride});
  return loops;
}

Range longest_unbroken(const std::vector<int64_t>& offsets) {
  Range longest;
  for (int64_t begin = 0, end = 1; end <= std::ssize(offsets); ++end) {
    if (offsets[end - 1] == Rearrangement::kFill) begin = end;
    if (end - begin > longest.size()) longest = {begin, end};
    if (end < std::ssize(offsets) && offsets[end] != offsets[end - 1] + 1) begin = end;
  }
  return longest;
}

}  // namespace

Rearrangement::Rearrangement(const View& view, int64_t width)
    : Rearrangement(loops_of(view), view.offset, width) {}

Rearrangement::Rearrangement(const std::vector<Loop>& loops, int64_t offset, int64_t width, Filler filler)
    : offset_(offset), width_(width), filler_(filler) {
  for (const Loop& loop : loops) {
    if (loop.size == 1 && loop.offsets.empty()) continue;
    if (!levels_.empty() && levels_.back().offsets.empty() && loop.offsets.empty() &&
        levels_.back().gap == 0 && levels_.back().stride == loop.size * loop.stride) {
      levels_.back().size *= loop.size;
      levels_.back().stride = loop.stride;
      levels_.back().gap = loop.gap;
    } else {
      levels_.push_back({loop, 1, longest_unbroken(loop.offsets)});
    }
  }
  if (!levels_.empty() && levels_.back().gap != 0) levels_.push_back({Loop{1, 1}});
  while (levels_.size() < 2) levels_.insert(levels_.begin(), {Loop{1}});
  for (size_t level = levels_.size() - 1; level > 0; --level) {
    levels_[level - 1].output_stride =
        levels_[level].output_stride * levels_[level].size + levels_[level - 1].gap;
  }
  for (const Level& level : levels_) size_ *= level.size;

  const auto has_table = [](const Level& level) { return !level.offsets.empty(); };
  const auto last = levels_.end() - 1;
  const auto unit = std::find_if(levels_.begin(), last, [](const Level& level) { return level.stride == 1; });
  transposes_ =
      unit != last && last->stride != 1 && last->stride != 0 && std::ranges::none_of(levels_, has_table);
  if (transposes_) std::rotate(unit, unit + 1, last);

  constexpr int64_t kEnoughParts = 16;
  for (size_t level = 0; level < levels_.size() && parts() < kEnoughParts; ++level) {
    if (levels_[level].size > parts()) shared_ = level;
  }
}

template <class Element>
class Rearrangement::Walk {
 public:
  Walk(const Rearrangement& plan, Range parts) : plan_(plan), parts_(parts) {
    std::memcpy(&filler_, plan.filler_.data(), sizeof filler_);
  }

  // `from` is null where the output takes the fill value.
  void descend(size_t depth, const Element* from, Element* to) const {
    const Level& level = plan_.levels_[depth];
    const Range range = range_of(depth);
    const auto each = [&](auto inner) {
      for (int64_t i = range.begin; i < range.end; ++i) {
        const int64_t offset = level.offsets.empty() ? i * level.stride : level.offsets[i];
        inner(from && offset != kFill ? from + offset : nullptr, to + i * level.output_stride);
      }
    };
    if (depth + 2 < plan_.levels_.size()) {
      return each([&](const Element* source, Element* target) { descend(depth + 1, source, target); });
    }
    const Level& last = plan_.levels_.back();
    const Range columns = range_of(depth + 1);
    if (plan_.transposes_) return transpose(from, last.stride, to, level.output_stride, range, columns);
    if (last.size == 1 && last.offsets.empty() && level.offsets.empty() && from) {
      const int64_t from_stride = level.stride, to_stride = level.output_stride;
      for (int64_t i = range.begin; i < range.end; ++i) to[i * to_stride] = from[i * from_stride];
      return;
    }
    each([&](const Element* source, Element* target) { copy_row(last, columns, source, target); });
  }

 private:
  Range range_of(size_t depth) const {
    return depth == plan_.shared_ ? parts_ : Range{0, plan_.levels_[depth].size};
  }

  [[gnu::always_inline]] void copy_row(const Level& level, Range range, const Element* from,
                                       Element* to) const {
    const auto copy_from = [&](const Element* source, Range part) {
      copy_bytes(to + part.begin, source, part.size() * sizeof(Element));
    };
    if (!from || (level.stride == 0 && level.offsets.empty())) {
      std::fill(to + range.begin, to + range.end, Element(from ? *from : filler_));
    } else if (!level.offsets.empty()) {
      const int64_t* offsets = level.offsets.data();
      const Range run = {std::clamp(level.unbroken.begin, range.begin, range.end),
                         std::clamp(level.unbroken.end, range.begin, range.end)};
      if (run.size() > 0) copy_from(from + offsets[run.begin], run);
      for (const Range rest : {Range{range.begin, run.begin}, Range{run.end, range.end}}) {
        for (int64_t i = rest.begin; i < rest.end; ++i)
          to[i] = offsets[i] == kFill ? filler_ : from[offsets[i]];
      }
    } else if (const int64_t stride = level.stride; stride == 1) {
      copy_from(from + range.begin, range);
    } else if (stride == 2) {  // vectorizes
      for (int64_t i = range.begin; i < range.end; ++i) to[i] = from[i * 2];
    } else {
      for (int64_t i = range.begin; i < range.end; ++i) to[i] = from[i * stride];
    }
  }

  static void transpose(const Element* from, int64_t from_stride, Element* to, int64_t to_stride, Range rows,
                        Range columns) {
    if constexpr (sizeof(Element) == sizeof(float)) {
      return transpose_strided(
          reinterpret_cast<const float*>(from) + columns.begin * from_stride + rows.begin, from_stride,
          reinterpret_cast<float*>(to) + rows.begin * to_stride + columns.begin, to_stride, columns.size(),
          rows.size());
    }
    constexpr int64_t kBand = 32;  // cache lines of the input that are in use at a time
    for (int64_t left = columns.begin; left < columns.end; left += kBand) {
      const int64_t right = std::min(left + kBand, columns.end);
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        for (int64_t column = left; column < right; ++column)
          to[row * to_stride + column] = from[column * from_stride + row];
      }
    }
  }

  const Rearrangement& plan_;
  Range parts_;
  Element filler_ = {};
};

void Rearrangement::run(const void* input, void* output, Range parts) const {
  const auto walk = [&]<class Element>(Element) {
    Walk<Element>(*this, parts)
        .descend(0, static_cast<const Element*>(input) + offset_, static_cast<Element*>(output));
  };
  if (width_ == 1) walk(uint8_t{});
  if (width_ == 2) walk(uint16_t{});
  if (width_ == 4) walk(uint32_t{});
  if (width_ == 8) walk(uint64_t{});
  if (width_ == 16) walk(std::array<uint64_t, 2>{});
}

}  // namespace nnferry::kernels
