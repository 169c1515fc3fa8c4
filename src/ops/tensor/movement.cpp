#include "ops/tensor/movement.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/budget.h"
#include "base/error.h"

namespace nnferry {
namespace {

// Builds a tensor by appending elements of other tensors. Numbers are copied as bytes, so only strings need
// separate code.
class TensorBuilder {
 public:
  TensorBuilder(DType dtype, Ints shape)
      : dtype_(dtype), width_(byte_width(dtype)), shape_(std::move(shape)) {
    byte_count_ =
        affordable(element_count(shape_), dtype == DType::kString ? sizeof(std::string) : width_) * width_;
    bytes_.reset(new char[byte_count_]);
    next_ = bytes_.get();
  }

  void read_from(const Tensor& source) {
    if (dtype_ == DType::kString) {
      source_strings_ = source.strings().data();
    } else {
      source_bytes_ = source.bytes().data();
    }
  }

  void append(int64_t first, int64_t count, int64_t step = 1) {
    if (count == 0) return;
    if (dtype_ == DType::kString) {
      for (int64_t i = 0; i < count; ++i) append_string(source_strings_[first + i * step]);
      return;
    }
    const char* from = source_bytes_ + first * width_;
    if (step == 1) {
      std::memcpy(next_, from, count * width_);
    } else if (width_ == 4) {
      // A constant width lets the compiler inline the memcpy for the commonest case.
      copy_spaced(from, count, step, 4);
    } else {
      copy_spaced(from, count, step, width_);
    }
    next_ += count * width_;
  }

  Tensor finish() {
    string_charge_.release();
    if (dtype_ == DType::kString) return Tensor::from_strings(std::move(shape_), std::move(strings_));
    return Tensor::from_bytes(dtype_, std::move(shape_),
                              {bytes_, std::string_view(bytes_.get(), byte_count_)});
  }

 private:
  void append_string(const std::string& text) {
    string_charge_.add(static_cast<double>(sizeof text + text.size()));
    spend_work(1 + kWorkOfAProduct * static_cast<double>(text.size()));
    strings_.push_back(text);
  }

  void copy_spaced(const char* from, int64_t count, int64_t step, int64_t width) const {
    char* to = next_;
    for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * width, from + i * step * width, width);
  }

  DType dtype_;
  int64_t width_;
  Ints shape_;
  int64_t byte_count_ = 0;
  std::shared_ptr<char[]> bytes_;
  char* next_ = nullptr;
  std::vector<std::string> strings_;
  MemoryCharge string_charge_;
  const char* source_bytes_ = nullptr;
  const std::string* source_strings_ = nullptr;
};

// The same strided access with adjacent axes merged wherever possible. At least one axis remains.
struct MergedAxes {
  Ints sizes = {1};
  Ints strides = {1};

  MergedAxes(const Ints& shape, const Ints& source_strides) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) continue;
      if (sizes.back() != 1 && strides.back() != shape[axis] * source_strides[axis]) {
        sizes.push_back(1);
        strides.push_back(0);
      }
      sizes.back() *= shape[axis];
      strides.back() = source_strides[axis];
    }
  }
};

}  // namespace

Tensor strided_copy(const Tensor& source, Ints shape, const Ints& strides, int64_t offset) {
  if (element_count(shape) == 0) return Tensor::zeros(source.dtype(), std::move(shape));
  const MergedAxes merged(shape, strides);
  if (merged.sizes == Ints{source.size()} && merged.strides.back() == 1)
    return source.reshaped(std::move(shape));

  TensorBuilder result(source.dtype(), std::move(shape));
  result.read_from(source);
  Ints outer_index(merged.sizes.size() - 1);
  do {
    int64_t first = offset;
    for (size_t axis = 0; axis < outer_index.size(); ++axis)
      first += outer_index[axis] * merged.strides[axis];
    result.append(first, merged.sizes.back(), merged.strides.back());
  } while (next_index(outer_index, std::span(merged.sizes).first(outer_index.size())));
  return result.finish();
}

Ints broadcast_strides(const Ints& from, const Ints& to) {
  const auto fits = [](int64_t size, int64_t target) { return size == target || size == 1; };
  if (from.size() > to.size() || !std::equal(from.rbegin(), from.rend(), to.rbegin(), fits)) {
    fail("shape {} does not broadcast to {}", to_string(from), to_string(to));
  }
  Ints strides = row_major_strides(from);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return strides;
}

Tensor broadcast_to(const Tensor& source, const Ints& shape) {
  return strided_copy(source, shape, broadcast_strides(source.shape(), shape));
}

Ints inverse_of(const Ints& permutation) {
  Ints inverse(permutation.size());
  for (int64_t axis = 0; axis < std::ssize(permutation); ++axis) inverse[permutation[axis]] = axis;
  return inverse;
}

Tensor transpose(const Tensor& source, const Ints& permutation) {
  const Ints source_strides = row_major_strides(source.shape());
  Ints shape;
  Ints strides;
  for (const int64_t axis : permutation) {
    shape.push_back(source.shape()[axis]);
    strides.push_back(source_strides[axis]);
  }
  return strided_copy(source, std::move(shape), strides);
}

Tensor narrow(const Tensor& source, int64_t axis, int64_t start, int64_t count) {
  require(start >= 0 && count >= 0 && count <= source.dim(axis) - start,
          "{} items from {} on exceed a size of {}", count, start, source.dim(axis));
  const Ints strides = row_major_strides(source.shape());
  Ints shape = source.shape();
  shape[axis] = count;
  return strided_copy(source, std::move(shape), strides, start * strides[axis]);
}

Tensor take(const Tensor& source, Ints shape, std::span<const int64_t> positions, int64_t run) {
  require(element_count(shape) == std::ssize(positions) * run, "{} runs of {} do not fill their shape",
          positions.size(), run);
  const int64_t run_count = run == 0 ? INT64_MAX : source.size() / run;
  TensorBuilder result(source.dtype(), std::move(shape));
  result.read_from(source);
  for (const int64_t position : positions) {
    require(position >= 0 && position < run_count, "position {} is outside [0, {})", position, run_count);
    result.append(position * run, run);
  }
  return result.finish();
}

Tensor take_along(const Tensor& source, int64_t axis, std::span<const int64_t> indices) {
  Ints shape = source.shape();
  const int64_t size = std::exchange(shape[axis], std::ssize(indices));
  if (element_count(shape) == 0) return Tensor::zeros(source.dtype(), std::move(shape));
  const int64_t outer = element_count(shape, 0, axis);
  const int64_t run = element_count(shape, axis + 1, source.rank());
  TensorBuilder result(source.dtype(), std::move(shape));
  result.read_from(source);
  for (int64_t block = 0; block < outer; ++block) {
    for (const int64_t index : indices) result.append((block * size + index) * run, run);
  }
  return result.finish();
}

Tensor concatenate(std::span<const Tensor> parts, int64_t axis) {
  require(!parts.empty(), "there is nothing to concatenate");
  const Tensor& first = parts.front();
  Ints shape = first.shape();
  shape[axis] = 0;
  for (const Tensor& part : parts) {
    Ints expected = first.shape();
    if (part.rank() == first.rank()) expected[axis] = part.shape()[axis];
    if (part.dtype() != first.dtype() || part.shape() != expected) {
      fail("{} and {} cannot be joined along axis {}", first.type_text(), part.type_text(), axis);
    }
    shape[axis] += expected[axis];
  }
  const int64_t outer = element_count(shape) == 0 ? 0 : element_count(shape, 0, axis);
  TensorBuilder result(first.dtype(), std::move(shape));
  for (int64_t block = 0; block < outer; ++block) {
    for (const Tensor& part : parts) {
      const int64_t run = part.size() / outer;
      result.read_from(part);
      result.append(block * run, run);
    }
  }
  return result.finish();
}

}  // namespace nnferry
