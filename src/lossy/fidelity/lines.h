#pragma once

#include <cmath>
#include <vector>

#include "base/tensors/datum.h"

namespace nnferry::lossy {

// The vectors of a tensor along one axis. A scalar is one vector.
class Lines {
 public:
  Lines(const Datum& datum, int64_t axis) : values_(datum.tensor().as<float>()) {
    const Ints& shape = datum.tensor().shape();
    if (shape.empty()) return;
    const int64_t position = normalize_axis(axis, std::ssize(shape));
    length_ = shape[position];
    stride_ = element_count(Ints(shape.begin() + position + 1, shape.end()));
  }

  int64_t count() const { return values_.empty() ? 0 : std::ssize(values_) / length_; }
  int64_t length() const { return length_; }

  // `replacement` stands for what is not finite, such as a masked score.
  void copy(int64_t line, float replacement, std::vector<float>& to) const {
    const float* first = values_.data() + line / stride_ * stride_ * length_ + line % stride_;
    to.resize(length_);
    for (int64_t i = 0; i < length_; ++i)
      to[i] = std::isfinite(first[i * stride_]) ? first[i * stride_] : replacement;
  }

 private:
  Elements<float> values_;
  int64_t length_ = 1;
  int64_t stride_ = 1;
};

}  // namespace nnferry::lossy
