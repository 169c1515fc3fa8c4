#include "verify/outputs/variation.h"

#include <algorithm>
#include <cmath>

#include "verify/outputs/compare.h"

namespace nnferry {
namespace {

// A hash of a value. A value that repeats one element hashes as that element, whatever its size.
struct Fingerprint {
  size_t hash = 0;
  int64_t elements = 0;
  bool is_uniform = true;
};

Fingerprint fingerprint_of(const Datum& datum) {
  const std::hash<std::string_view> hash;
  Fingerprint print;
  size_t first_element = 0;
  const auto include = [&](std::string_view bytes, size_t width) {
    // All elements are equal if the bytes are unchanged by a shift of one element.
    const bool repeats = bytes.substr(width) == bytes.substr(0, bytes.size() - width);
    if (print.elements == 0) first_element = hash(bytes.substr(0, width));
    print.is_uniform = print.is_uniform && repeats && hash(bytes.substr(0, width)) == first_element;
    print.hash = print.hash * 31 + hash(bytes);
    print.elements += width > 0 ? std::ssize(bytes) / static_cast<int64_t>(width) : 1;
  };
  for (const Tensor& tensor : tensors_in(datum)) {
    if (tensor.dtype() == DType::kString) {
      for (const std::string& text : tensor.strings()) include(text, text.size());
    } else if (tensor.size() > 0) {
      // Adding zero turns -0 into 0.
      std::vector<double> numbers = real_parts(tensor).as<double>().copy();
      for (double& number : numbers) number += 0.0;
      include({reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)},
              sizeof(double));
    }
  }
  if (print.is_uniform) print.hash = first_element;
  return print;
}

bool is_all_nan(const Datum& datum) {
  return datum.kind() == Kind::kTensor && is_float(datum.dtype()) && datum.tensor().size() > 0 &&
         std::ranges::all_of(datum.tensor().as<float>(), [](float value) { return std::isnan(value); });
}

// Whether it is 0, 1 or -1, which Relu, Sigmoid and Tanh give for a whole range of inputs.
bool is_saturated(const Datum& single) {
  if (single.kind() != Kind::kTensor || !is_float(single.dtype())) return false;
  const double size = std::abs(single.tensor().item<double>());
  return size == 0 || std::abs(size - 1) < 1e-4;
}

}  // namespace

void Variation::add(const Datum& value) {
  if (varies_) return;
  if (is_all_nan(value)) {
    was_nan_ = true;
    return;
  }
  const Fingerprint print = fingerprint_of(value);
  if (print.elements == 0) return;
  if (++samples_ == 1) {
    first_value_ = print.hash;
    has_spread_ = !print.is_uniform;
    is_unsaturated_number_ = print.elements == 1 && !is_saturated(value);
  }
  varies_ = print.hash != first_value_;
}

std::string_view Variation::state() const {
  return samples_ > 0 ? "constant" : was_nan_ ? "all NaN" : "empty";
}

}  // namespace nnferry
