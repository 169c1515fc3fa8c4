#pragma once

// A decoder's key-value caches cross to Python and back without a copy. Their arrays behave as if each owned
// its memory, since those of one run lie in a copy-on-write view of the engine's pages. All this needs the
// GIL.

#include <nanobind/nanobind.h>

#include <optional>
#include <unordered_map>

#include "base/tensors/tensor.h"

namespace nnferry::python {

struct CacheView;

// For the outputs of one run.
class CacheExporter {
 public:
  // Where the tensor lies in `buffer`, a NumPy array that keeps it alive.
  struct Place {
    nanobind::handle buffer;
    int64_t offset;
    Ints strides;
  };

  // Nothing if the tensor must be copied.
  std::optional<Place> place_of(const Tensor& tensor);

 private:
  CacheView* view_ = nullptr;
  nanobind::object buffer_;
};

// For the inputs of one run.
class CacheImporter {
 public:
  // The tensor that was exported as this array, unless that has been changed since.
  const Tensor* find(DType dtype, const Py_buffer& array);

 private:
  std::unordered_map<const CacheView*, bool> is_unwritten_;
};

}  // namespace nnferry::python
