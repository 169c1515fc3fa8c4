#include "runtime/steps/control/counted.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace nnferry::runtime {
namespace {

struct Box {
  float low[2];
  float high[2];
  float area;

  Box(const float* numbers, bool has_centers) {
    for (const int axis : {0, 1}) {
      const float first = numbers[axis];
      const float second = numbers[axis + 2];
      low[axis] = has_centers ? first - second / 2 : std::min(first, second);
      high[axis] = has_centers ? first + second / 2 : std::max(first, second);
    }
    area = has_centers ? numbers[2] * numbers[3] : (high[0] - low[0]) * (high[1] - low[1]);
  }

  float overlap_with(const Box& other) const {
    const auto side = [&](int axis) {
      return std::max(std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]), 0.0F);
    };
    const float common = side(0) * side(1);
    return common > 0 ? common / (area + other.area - common) : 0;
  }
};

// Writes a row for each selected box of one class of one image, and returns their number.
int64_t select_boxes(const SuppressBoxes& op, const Call& call, int64_t image, int64_t label, int64_t* rows) {
  const float* boxes = call.read(SuppressBoxes::kBoxes) + image * op.boxes * 4;
  const float* scores = call.read(SuppressBoxes::kScores) + (image * op.classes + label) * op.boxes;
  const float* least_score = call.read(SuppressBoxes::kLeastScore);
  const float* most_overlap = call.read(SuppressBoxes::kMostOverlap);
  const auto* valid = call.read<int64_t>(SuppressBoxes::kValidBoxes);

  // A heap, since usually only the best few are needed. NaN ranks last, and of equal scores the first wins.
  auto* const heap = call.write<int64_t>(SuppressBoxes::kCandidates);
  int64_t* end = heap;
  for (int64_t box = 0; box < (valid ? std::min(*valid, op.boxes) : op.boxes); ++box) {
    if (!least_score || scores[box] > *least_score) *end++ = box;
  }
  const auto is_worse = [&](int64_t a, int64_t b) {
    if (std::isnan(scores[a]) != std::isnan(scores[b])) return std::isnan(scores[a]);
    return scores[a] < scores[b] || (!(scores[a] > scores[b]) && a > b);
  };
  std::make_heap(heap, end, is_worse);

  int64_t count = 0;
  for (; end != heap && count < op.most_per_class; std::pop_heap(heap, end--, is_worse)) {
    const Box best(boxes + *heap * 4, op.has_centers);
    bool is_hidden = false;
    for (int64_t row = 0; row < count && !is_hidden; ++row)
      is_hidden = Box(boxes + rows[row * 3 + 2] * 4, op.has_centers).overlap_with(best) >
                  (most_overlap ? *most_overlap : 0);
    if (!is_hidden) std::ranges::copy(std::array{image, label, *heap}, rows + 3 * count++);
  }
  return count;
}

}  // namespace

void FindNonZero::run(const Call& call) const {
  auto* coordinates = call.write<int64_t>(0);
  std::fill_n(coordinates, std::ssize(shape) * bound, 0);
  int64_t count = 0;
  const auto add = [&](int64_t position) {
    for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
      coordinates[axis * bound + count] = position % shape[axis];
    ++count;
  };
  with_number(type, [&]<class T>(T) {
    const T* input = call.read<T>(0);
    for (int64_t position = 0; position < bound; ++position) {
      if (input[position] != 0) add(position);
    }
  });
  *call.write<int64_t>(1) = count;
}

void SuppressBoxes::run(const Call& call) const {
  const float* overlap = call.read(kMostOverlap);
  call.require(!overlap || (*overlap >= 0 && *overlap <= 1), "'iou_threshold' must lie in [0, 1]");
  auto* rows = call.write<int64_t>(kSelected);
  int64_t count = 0;
  for (int64_t image = 0; image < images; ++image) {
    for (int64_t label = 0; label < classes; ++label)
      count += select_boxes(*this, call, image, label, rows + 3 * count);
  }
  std::fill(rows + 3 * count, rows + 3 * bound(), 0);
  *call.write<int64_t>(kCount) = count;
}

void ClearPadding::run(const Call& call) const {
  const int64_t count = *call.read<int64_t>(0);
  std::memset(call.write<char>(0) + count * row_bytes, 0, (bound - count) * row_bytes);
}

void RepeatFirstRow::run(const Call& call) const {
  const int64_t first = std::max<int64_t>(*call.read<int64_t>(0), 1) * row;
  for (int64_t block = 0; block < outer; ++block) {
    int64_t* rows = call.write<int64_t>(0) + block * bound * row;
    for (int64_t at = first; at < bound * row; at += row) {
      for (int64_t column = 0; column < row; ++column) rows[at + column] = rows[column];
    }
  }
}

void DropPadding::run(const Call& call) const {
  const int64_t count = std::min(*call.read<int64_t>(1), bound);
  for (int64_t block = 0; block < outer && count * row_bytes > 0; ++block)
    std::memcpy(call.write<char>(0) + block * count * row_bytes,
                call.read<char>(0) + block * bound * row_bytes, count * row_bytes);
  *call.write<int64_t>(1) = count;
}

}  // namespace nnferry::runtime
