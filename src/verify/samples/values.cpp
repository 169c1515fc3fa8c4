#include "verify/samples/values.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "base/budget.h"
#include "ir/fact.h"

namespace nnferry {
namespace {

constexpr const char* kWords[] = {"a", "the", "Ferry", "monday", "two words", "1", "2.5", ""};
constexpr int64_t kSequenceLength = 3;
constexpr double kWorkOfADraw = 3;
constexpr double kMaskedScore = -1e4;  // float16 holds it
constexpr int64_t kPatchesPerAxis = 4;
// Later elements are mixed from this many, which is several times faster than drawing each.
constexpr size_t kPoolSize = 1 << 14;
// Distances from a boundary, as fractions of it: from the least that float16 resolves to far past it.
constexpr double kSideSteps[] = {0.002, 0.002, 0.02, 0.2, 0.9, 3};
constexpr int64_t kSides[] = {0, -1, 1};

// The high bits of a linear congruential generator, with Knuth's constants.
size_t next_pool_index(uint64_t& state) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (state >> 40) % kPoolSize;
}

// How many elements in a row belong to one channel.
int64_t channel_stride(const AffineMap& map, const Ints& sizes) {
  const int64_t rank = std::ssize(sizes);
  const auto holds_channels = [&](int64_t axis) { return sizes[axis] == std::ssize(map.channels); };
  int64_t axis = rank + map.axis;
  if (axis < 0 || !holds_channels(axis)) {  // the input is transposed on its way
    axis = rank - 1;
    while (axis >= 0 && !holds_channels(axis)) --axis;
  }
  return axis < 0 ? 1 : row_major_strides(sizes)[axis];
}

void undo_scaling(std::vector<double>& values, const Ints& sizes, const AffineMap& map) {
  const int64_t stride = channel_stride(map, sizes);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = map.channels[i / stride % map.channels.size()].invert(values[i]);
}

void zero_some_rows(std::vector<double>& values, const Ints& sizes) {
  const int64_t count = std::ssize(values);
  const int64_t row = sizes.size() > 1 ? sizes.back() : 1;
  for (int64_t start = 0; start < count; start += 3 * row) std::fill_n(values.begin() + start, row, 0);
  if (sizes.size() > 2 && sizes.front() > 1) std::fill_n(values.begin(), count / sizes.front(), 0);
}

}  // namespace

bool ValueSource::can_draw(const Type& type) {
  if (type.kind == Kind::kTensor) return type.dtype != DType::kUnknown;
  const bool is_container =
      type.kind == Kind::kSequence || type.kind == Kind::kOptional || type.kind == Kind::kMap;
  return is_container && type.inner && can_draw(*type.inner);
}

double ValueSource::bytes_while_drawn(DType dtype) {
  return dtype == DType::kString ? sizeof(std::string) : sizeof(double) + byte_width(dtype);
}

Datum ValueSource::datum(const Type& type, const InputRole& role) {
  if (type.kind == Kind::kTensor) return tensor(type.dtype, Fact::declared(type).sizes().value(), role);
  if (type.kind == Kind::kOptional)
    return is(Distribution::kHalves) ? Datum::empty_optional() : Datum::optional(datum(*type.inner, role));
  if (type.kind == Kind::kMap) {
    if (role.keys) return Datum::map(*role.keys, tensor(type.inner->dtype, role.keys->shape(), role));
    const Tensor keys = type.dtype == DType::kString ? Tensor::from_strings({2}, {kWords[0], kWords[1]})
                                                     : Tensor::vector(iota(2)).cast(type.dtype);
    return Datum::map(keys, tensor(type.inner->dtype, {2}, role));
  }
  std::vector<Datum> items;
  for (int64_t i = 0; i < kSequenceLength; ++i) items.push_back(datum(*type.inner, role));
  const DType dtype = items.front().dtype();
  return Datum::sequence(dtype, std::move(items));
}

Tensor ValueSource::tensor(DType dtype, const Ints& sizes, const InputRole& role) {
  const int64_t count = element_count(sizes);
  const WorkBudget budget = WorkBudget::for_one_node();
  spend_work(kWorkOfADraw * static_cast<double>(count));
  if (category_of(dtype) == Category::kComplex) return Tensor::zeros(dtype, sizes);
  if (dtype == DType::kString) return words(sizes, role);
  Numbers values(affordable<double>(count));
  if (count > 0) fill(values, dtype, sizes, role);
  return Tensor::of(sizes, std::move(values))
      .cast(dtype, !is(Distribution::kBoundaries) || role.non_finite.empty());
}

int64_t ValueSource::between(int64_t first, int64_t end) {
  return first + static_cast<int64_t>(random_.fraction() * static_cast<double>(end - first));
}

Tensor ValueSource::words(const Ints& sizes, const InputRole& role) {
  std::vector<std::string> drawn(affordable<std::string>(element_count(sizes)), "1");
  if (is(Distribution::kOnes)) return Tensor::from_strings(sizes, std::move(drawn));
  for (std::string& word : drawn) {
    if (is(Distribution::kPositive)) {  // they may be cast to numbers
      word = std::to_string(between(1, 10));
      continue;
    }
    const bool is_known = !role.words.empty() && between(0, 3) > 0;
    word = is_known ? one_of(role.words) : kWords[between(0, std::size(kWords))];
  }
  return Tensor::from_strings(sizes, std::move(drawn));
}

void ValueSource::fill(Numbers& values, DType dtype, const Ints& sizes, const InputRole& role) {
  const int64_t row_length = sizes.empty() ? 1 : sizes.back();
  // An input that is not certain to be a mask also gets other values in some rounds.
  const bool is_doubted =
      !role.mask.is_certain && (is(Distribution::kLarge) || is(Distribution::kBoundaries));
  if (!role.exact.empty() && !is(Distribution::kOnes)) {
    for (size_t i = 0; i < values.size(); ++i) values[i] = role.exact[i % role.exact.size()];
  } else if (role.mask.kind != MaskKind::kNone && values.size() > 1 && !is_doubted) {
    fill_mask(values, row_length, role);
  } else if (dtype == DType::kBool && values.size() == 1) {
    values.front() =
        (seed_ >> (flags_++ % 3)) % 2 == 0 ? 1 : 0;  // eight seeds combine three flags in all ways
  } else if (is_float(dtype) && !role.end) {
    fill_reals(values, sizes, role);
    if (is(Distribution::kBoundaries)) place_real_boundaries(values, row_length, role);
  } else if (role.scaling && style_.undoes_scaling && bit_width(dtype) > 8) {
    fill_reals(values, sizes, role);
  } else {
    fill_integers(values, dtype, role);
    place_integer_boundaries(values, row_length, role);
  }
}

void ValueSource::fill_noise(Numbers& values, bool is_positive) {
  if (is_positive) {
    for (double& value : values) value = 0.01 + 0.98 * random_.fraction();
    return;
  }
  for (size_t i = 0; i < std::min(values.size(), kPoolSize); ++i) values[i] = random_.normal();
  uint64_t state = seed_;
  for (size_t i = kPoolSize; i < values.size(); ++i) {
    const double first = values[next_pool_index(state)];
    values[i] = 0.8 * first - 0.6 * values[next_pool_index(state)];  // the squares of the weights sum to one
  }
}

void ValueSource::fill_reals(Numbers& values, const Ints& sizes, const InputRole& role) {
  fill_noise(values, role.positive || is_mild(style_.distribution) || is(Distribution::kPixels));
  if (role.positive) return;
  if (is(Distribution::kPatches)) add_patches(values, sizes);
  if (is(Distribution::kZeroRows)) zero_some_rows(values, sizes);
  const double gain = style_.gain * (is(Distribution::kLarge) ? 8 : is(Distribution::kSmall) ? 0.01 : 1);
  for (double& value : values) {
    if (is(Distribution::kHalves)) value = std::round(value * 3) / 2;
    if (is(Distribution::kPixels)) value = std::clamp(std::round(value * 275 - 10), 0.0, 255.0);
    value = gain == 0 ? 0 : value * gain;
  }
  if (role.scaling && style_.undoes_scaling) undo_scaling(values, sizes, *role.scaling);
}

// Each patch of an item has one level in all channels, with a little of the noise on top.
void ValueSource::add_patches(Numbers& values, const Ints& sizes) {
  const int64_t items = sizes.size() > 1 ? sizes.front() : 1;
  const int64_t item_size = std::ssize(values) / items;
  const Ints strides = row_major_strides(sizes);
  const auto patch_along = [&](int64_t position, size_t axis) {
    return position / strides[axis] % sizes[axis] * kPatchesPerAxis / sizes[axis];
  };
  std::vector<size_t> axes;  // the two longest of an item
  for (size_t axis = sizes.size() > 1 ? 1 : 0; axis < sizes.size(); ++axis) axes.push_back(axis);
  std::ranges::stable_sort(axes, [&](size_t a, size_t b) { return sizes[a] > sizes[b]; });
  axes.resize(std::min<size_t>(axes.size(), 2));

  Numbers levels(kPatchesPerAxis * kPatchesPerAxis);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (i % item_size == 0) fill_noise(levels, false);
    int64_t patch = 0;
    for (const size_t axis : axes) patch = patch * kPatchesPerAxis + patch_along(i, axis);
    values[i] = levels[patch] + values[i] / 4;
  }
}

void ValueSource::fill_integers(Numbers& values, DType dtype, const InputRole& role) {
  const int64_t span = bit_width(dtype) <= 8       ? int64_t{1} << bit_width(dtype)
                       : is(Distribution::kPixels) ? 256
                                                   : 16;
  int64_t first = 0;
  int64_t end = span;
  if (role.end && role.is_length && (!style_.is_padded || is(Distribution::kOnes))) {
    first = *role.end - 1;
    end = *role.end;
  } else if (role.end) {
    const bool from_back =
        role.from_back && is(Distribution::kLarge) && is_integer(dtype) && !is_unsigned(dtype);
    first = role.first - (from_back ? *role.end : 0);
    end = from_back ? 0 : *role.end;
  } else if (is_mild(style_.distribution) || dtype == DType::kBool) {
    first = is(Distribution::kOnes) ? 1 : 0;
    end = 2;
  } else if (values.size() == 1) {
    first = 1;
    end = 5;
  } else if (!is_unsigned(dtype) && (bit_width(dtype) <= 8 || is(Distribution::kLarge))) {
    first = -span / 2;
    end = span / 2;
  }
  for (double& value : values) value = static_cast<double>(between(first, end));
  if (is(Distribution::kHalves) && role.end && values.size() > 2) {  // the ends of a long table
    values.front() = static_cast<double>(first);
    values.back() = static_cast<double>(end - 1);
  }
}

// Each row gets a different amount of padding: usually at the end, in some rounds at the start or scattered.
void ValueSource::fill_mask(Numbers& values, int64_t row_length, const InputRole& role) {
  const bool is_added = role.mask.kind == MaskKind::kAdded;
  const double data = role.mask.kind == MaskKind::kKeeps ? 1 : 0;
  const double padding = is_added ? kMaskedScore : 1 - data;
  std::ranges::fill(values, data);
  if (is_added && !role.mask.is_certain)
    fill_noise(values, is_mild(style_.distribution));  // it may be a bias
  if (is_mild(style_.distribution) || !style_.is_padded) return;

  if (row_length == 1) row_length = std::ssize(values);
  const int64_t rows = std::ssize(values) / row_length;
  for (int64_t row = rows > 1 ? 1 : 0; row < rows; ++row) {  // the first of several stays full
    int64_t kept = between((row_length + 3) / 4, row_length);
    if (row == rows - 1 && is(Distribution::kSmall)) kept = 1;
    if (row == rows - 1 && is(Distribution::kZeroRows)) kept = 0;
    const std::span<double> line = std::span(values).subspan(row * row_length, row_length);
    std::ranges::fill(line.subspan(kept), padding);
    if (is(Distribution::kHalves)) std::ranges::reverse(line);
    for (int64_t i = 1; is(Distribution::kLarge) && i < row_length; ++i)
      std::swap(line[i], line[between(0, i + 1)]);
  }
}

void ValueSource::place_real_boundaries(Numbers& values, int64_t row_length, const InputRole& role) {
  std::map<int64_t, std::vector<Boundary>> by_column;
  for (const Boundary& boundary : role.boundaries) by_column[boundary.column].push_back(boundary);
  // A scalar visits each boundary in turn: on it, just below and just above.
  const bool is_single = values.size() == 1;
  for (size_t i = 0; i < values.size() && !role.boundaries.empty(); ++i) {
    if (values.size() > 16 && between(0, 4) == 0) continue;
    const auto own = by_column.find(static_cast<int64_t>(i) % row_length);
    const std::vector<Boundary>& choices = own != by_column.end() ? own->second : role.boundaries;
    const Boundary& boundary = is_single ? choices[style_.turn / 3 % choices.size()] : one_of(choices);
    const int64_t side = kSides[is_single ? style_.turn % 3 : between(0, 3)];
    const double step = kSideSteps[is_single ? 0 : between(0, std::size(kSideSteps))] *
                        (boundary.value != 0 ? std::abs(boundary.value) : 1);
    values[i] = boundary.value + step * static_cast<double>(side == 0 && !boundary.is_exact ? 1 : side);
  }
  // NaN and infinity are placed only in the second turn, since one such element can spoil all outputs.
  if (style_.turn != 1 || values.size() <= role.non_finite.size()) return;
  std::ranges::copy(role.non_finite, values.begin());
}

// Special tokens, such as padding and separators, occur in every row.
void ValueSource::place_integer_boundaries(Numbers& values, int64_t row_length, const InputRole& role) {
  Numbers special;
  for (const Boundary& boundary : role.boundaries) {
    const double nearest = std::round(boundary.value);
    for (const double value : {nearest, nearest - 1, nearest + 1}) {
      const bool is_valid =
          !role.end || role.is_guarded ||
          (value >= static_cast<double>(role.first) && value < static_cast<double>(*role.end));
      if (is_valid && (value == nearest || is(Distribution::kBoundaries))) special.push_back(value);
    }
  }
  if (special.empty()) return;
  if (values.size() == 1) {
    const size_t turn = is(Distribution::kBoundaries) ? style_.turn : seed_;
    if (is(Distribution::kBoundaries) || seed_ % 3 != 2) values.front() = special[turn % special.size()];
    return;
  }
  if (is_mild(style_.distribution) || !style_.is_padded) return;
  for (double& value : values) {
    if (between(0, is(Distribution::kBoundaries) ? 2 : 6) == 0) value = one_of(special);
  }
  const bool ends_in_padding = is(Distribution::kHalves) || is(Distribution::kZeroRows);
  for (int64_t start = 0; start < std::ssize(values) && row_length > 1; start += row_length) {
    const int64_t first = between(row_length / 3, row_length);
    std::fill_n(values.begin() + start + first, ends_in_padding ? row_length - first : 1, one_of(special));
  }
  // A row of nothing but padding. The padding token is usually the smallest or the largest special value.
  if (is(Distribution::kZeroRows)) std::fill_n(values.begin(), row_length, std::ranges::min(special));
  if (style_.gain == 0) std::fill_n(values.begin(), row_length, std::ranges::max(special));
}

}  // namespace nnferry
