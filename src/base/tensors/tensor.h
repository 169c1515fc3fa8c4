#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/tensors/dtype.h"
#include "base/tensors/sizes.h"

namespace nnferry {

template <class T>
class Elements;
struct SpacedBytes;

// A dense row-major array. Its storage is immutable and shared, so a copy is cheap and any thread may read
// it.
class Tensor {
 public:
  // An empty float vector.
  Tensor();

  // From ONNX's raw layout: little-endian, at any alignment, types under 8 bits packed. Nothing is copied or
  // touched until the elements are used. Fails if the size does not fit the shape.
  static Tensor from_raw(DType dtype, Ints shape, Bytes raw);
  // From `byte_width(dtype)` bytes for each element. Narrower types use the low bits.
  static Tensor from_bytes(DType dtype, Ints shape, Bytes elements);
  // From blocks that hold those bytes, for a type of whole bytes. They are joined when the elements are used.
  static Tensor from_spaced(DType dtype, Ints shape, std::shared_ptr<const SpacedBytes> blocks);
  static Tensor from_strings(Ints shape, std::vector<std::string> strings);
  static Tensor zeros(DType dtype, Ints shape);

  template <class T>
  static Tensor of(Ints shape, std::vector<T> values) {
    static_assert(kDTypeOf<T> != DType::kUnknown);
    return from_bytes(kDTypeOf<T>, std::move(shape), Bytes::adopt(std::move(values)));
  }
  template <class T>
  static Tensor scalar(T value) {
    return of<T>({}, {value});
  }
  template <class T>
  static Tensor vector(std::vector<T> values) {
    Ints shape = {std::ssize(values)};
    return of(std::move(shape), std::move(values));
  }

  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  int64_t rank() const { return std::ssize(shape_); }
  int64_t dim(int64_t axis) const { return shape_[normalize_axis(axis, rank())]; }
  int64_t size() const { return size_; }

  // The layout of `from_raw`, without a copy if the tensor came from there.
  std::string_view raw() const;
  // The layout of `from_bytes`, aligned for the type.
  std::string_view bytes() const;
  // The owner that the elements were given with, or null if any other tensor or pointer shares it.
  std::shared_ptr<const void> unshared_owner() const;
  // Null unless the tensor came from `from_spaced`.
  const SpacedBytes* spaced() const;
  std::span<const std::string> strings() const;

  // The elements converted to T; without a copy if they are stored as T.
  template <class T>
  Elements<T> as() const;
  // The only element, converted to T. Fails if there is not exactly one.
  template <class T>
  T item() const {
    return reshaped_to_scalar().as<T>()[0];
  }
  Ints ints() const;

  // Converts between numeric types and bool. Floats round to nearest and truncate towards integers; integers
  // wrap. With `saturate`, a narrow float type takes its largest finite value where it would overflow.
  Tensor cast(DType to, bool saturate = false) const;
  Tensor reshaped(Ints shape) const;

  // "float[1,3,224,224]"
  std::string type_text() const;

 private:
  struct Storage;
  Tensor(DType dtype, Ints shape, std::shared_ptr<Storage> storage);
  Tensor reshaped_to_scalar() const;

  DType dtype_;
  Ints shape_;
  int64_t size_;
  std::shared_ptr<Storage> storage_;
};

// Whether type, shape and every bit agree.
bool identical(const Tensor& a, const Tensor& b);

// The size of `count` elements in ONNX's raw layout.
int64_t raw_size(DType dtype, int64_t count);

// A typed view that keeps its elements alive.
template <class T>
class Elements : public std::span<const T> {
 public:
  explicit Elements(Tensor owner)
      : std::span<const T>(reinterpret_cast<const T*>(owner.bytes().data()), owner.size()),
        owner_(std::move(owner)) {}

  std::vector<T> copy() const { return {this->begin(), this->end()}; }

 private:
  Tensor owner_;
};

template <class T>
Elements<T> Tensor::as() const {
  static_assert(kDTypeOf<T> != DType::kUnknown);
  return Elements<T>(cast(kDTypeOf<T>));
}

}  // namespace nnferry
