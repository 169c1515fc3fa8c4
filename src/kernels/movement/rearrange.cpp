#include "kernels/movement/rearrange.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/movement/layout.h"
#include "kernels/simd/gates.h"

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
      const Range run = longest_unbroken(loop.offsets);
      std::vector<int64_t>& offsets = levels_.emplace_back(Level{loop, 1, run}).offsets;
      if (run.size() > 1) offsets.erase(offsets.begin() + run.begin + 1, offsets.begin() + run.end);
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

inline int64_t Rearrangement::Level::offset_at(int64_t index) const {
  if (offsets.empty()) return index * stride;
  const int64_t into_run =
      std::clamp<int64_t>(index - unbroken.begin, 0, std::max<int64_t>(unbroken.size() - 1, 0));
  return offsets[index - into_run] + (index < unbroken.end ? into_run : 0);
}

template <class Element>
class Rearrangement::Walk {
 public:
  Walk(const Rearrangement& plan, Range parts) : plan_(plan), parts_(parts) {
    std::memcpy(&filler_, plan.filler_.data(), sizeof filler_);
  }

  void run(const void* input, void* output) const {
    descend(0, static_cast<const Element*>(input) + plan_.offset_, static_cast<Element*>(output));
  }

 private:
  // `from` is null where the output takes the fill value.
  void descend(size_t depth, const Element* from, Element* to) const {
    const Level& level = plan_.levels_[depth];
    const Range range = range_of(depth);
    const auto each = [&](auto inner) {
      for (int64_t i = range.begin; i < range.end; ++i) {
        const int64_t offset = level.offset_at(i);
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
      const Range run = {std::clamp(level.unbroken.begin, range.begin, range.end),
                         std::clamp(level.unbroken.end, range.begin, range.end)};
      if (run.size() > 0) copy_from(from + level.offset_at(run.begin), run);
      const int64_t* offsets = level.offsets.data();
      int64_t left_out = 0;
      for (const Range rest : {Range{range.begin, run.begin}, Range{run.end, range.end}}) {
        for (int64_t i = rest.begin; i < rest.end; ++i)
          to[i] = offsets[i - left_out] == kFill ? filler_ : from[offsets[i - left_out]];
        left_out = std::max<int64_t>(level.unbroken.size() - 1, 0);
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

void Rearrangement::run_other_width(const Rearrangement& plan, const void* input, void* output, Range parts) {
  if (plan.width_ == 1) Walk<uint8_t>(plan, parts).run(input, output);
  if (plan.width_ == 2) Walk<uint16_t>(plan, parts).run(input, output);
  if (plan.width_ == 8) Walk<uint64_t>(plan, parts).run(input, output);
  if (plan.width_ == 16) Walk<std::array<uint64_t, 2>>(plan, parts).run(input, output);
}

void Rearrangement::run(const void* input, void* output, Range parts) const {
  if (width_ == 4) return Walk<uint32_t>(*this, parts).run(input, output);
  behind_gate<LinkGate::kOtherWidths, run_other_width>()(*this, input, output, parts);
}

}  // namespace nnferry::kernels
