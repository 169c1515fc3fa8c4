#pragma once

// Drawing the elements of an input.

#include <cstdint>
#include <vector>

#include "base/tensors/datum.h"
#include "ir/type.h"
#include "ops/math/random_source.h"
#include "verify/input_analysis/input_roles.h"
#include "verify/samples/style.h"

namespace nnferry {

// Draws the inputs of one sample, one after the other.
class ValueSource {
 public:
  ValueSource(Style style, uint32_t seed) : style_(style), seed_(seed), random_(seed) {}

  static bool can_draw(const Type& type);
  static double bytes_while_drawn(DType dtype);  // for each element

  // All sizes of the type must be fixed.
  Datum datum(const Type& type, const InputRole& role);
  Tensor tensor(DType dtype, const Ints& sizes, const InputRole& role);

 private:
  using Numbers = std::vector<double>;

  bool is(Distribution distribution) const { return style_.distribution == distribution; }
  int64_t between(int64_t first, int64_t end);
  template <class T>
  const T& one_of(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices))];
  }

  Tensor words(const Ints& sizes, const InputRole& role);
  void fill(Numbers& values, DType dtype, const Ints& sizes, const InputRole& role);
  void fill_noise(Numbers& values, bool is_positive);
  void fill_reals(Numbers& values, const Ints& sizes, const InputRole& role);
  void add_patches(Numbers& values, const Ints& sizes);
  void fill_integers(Numbers& values, DType dtype, const InputRole& role);
  void fill_mask(Numbers& values, int64_t row_length, const InputRole& role);
  void place_real_boundaries(Numbers& values, int64_t row_length, const InputRole& role);
  void place_integer_boundaries(Numbers& values, int64_t row_length, const InputRole& role);

  Style style_;
  uint32_t seed_;
  RandomSource random_;
  int flags_ = 0;  // how many single bools were drawn
};

}  // namespace nnferry
