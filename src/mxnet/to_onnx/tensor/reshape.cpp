#include <algorithm>

#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/backward_inference.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

// The special values in `shape`. ONNX has the first two too, but its 0 always copies the size at the same
// index.
enum ShapeCode : int64_t { kCopy = 0, kInfer = -1, kCopyRest = -2, kMerge = -3, kSplit = -4, kDropOne = -5 };

// The codes that npx.reshape writes as -1, -2 and so on. Only it can drop an axis.
constexpr int64_t kNumpyCodes[] = {kInfer, kCopy, kDropOne, kCopyRest, kMerge, kSplit};

// One size of the result: the product of some of the input's sizes over a divisor, or else `literal`.
struct ResultSize {
  Ints axes;
  int64_t divisor = 1;
  int64_t literal = kInfer;

  bool is_inferred() const { return axes.empty() && literal == kInfer; }
};

// Interprets the entries of `shape` as MXNet does, with a cursor that advances over the input's axes.
class CodeReader {
 public:
  CodeReader(const Shape& input, const Ints& codes, bool reverse, bool is_numpy)
      : input_(input),
        written_(codes),
        codes_(codes),
        axes_(iota(std::ssize(input))),
        reverse_(reverse),
        is_numpy_(is_numpy) {
    if (!reverse) return;
    std::ranges::reverse(codes_);
    std::ranges::reverse(axes_);
  }

  std::vector<ResultSize> read() {
    while (position_ < codes_.size()) read_entry();
    check(std::ranges::count_if(sizes_, &ResultSize::is_inferred) <= 1);
    if (reverse_) std::ranges::reverse(sizes_);
    return sizes_;
  }

 private:
  void check(bool fits) const {
    require(fits, "shape {} does not fit its input {}", to_string(written_), to_string(input_));
  }

  int64_t next_code() {
    check(position_ < codes_.size());
    return codes_[position_++];
  }

  int64_t next_axis() {
    check(cursor_ < axes_.size());
    return axes_[cursor_++];
  }

  int64_t classic_code(int64_t written) const {
    check(written >= (is_numpy_ ? -std::ssize(kNumpyCodes) : kSplit));
    if (!is_numpy_ || written > 0) return written;
    if (written == 0) unsupported("shape {} has a size of 0; use np.reshape for that", to_string(written_));
    return kNumpyCodes[-1 - written];
  }

  void read_entry() {
    const int64_t code = classic_code(next_code());
    if (code == kCopy) {
      sizes_.push_back({{next_axis()}});
    } else if (code == kCopyRest) {
      while (cursor_ < axes_.size()) sizes_.push_back({{next_axis()}});
    } else if (code == kMerge) {
      sizes_.push_back({{next_axis(), next_axis()}});
    } else if (code == kSplit) {
      read_split();
    } else if (code == kDropOne) {
      check(equal(input_[next_axis()], 1) != Truth::kNo);
    } else {
      if (code == kInfer && !is_numpy_ && sizes_.size() != position_ - 1) {
        unsupported("MXNet misplaces the -1 of shape {}, as it follows a -2 or -4; write its size instead",
                    to_string(written_));
      }
      sizes_.push_back({.literal = code});
      ++cursor_;
    }
  }

  void read_split() {
    const int64_t axis = next_axis();
    const Ints parts = {next_code(), next_code()};
    const auto [least, most] = std::ranges::minmax(parts);
    check(most > 0 && (least > 0 || least == kInfer));
    const Dim remainder = least == kInfer ? floor_mod(input_[axis], most) : input_[axis] - least * most;
    check(equal(remainder, 0) != Truth::kNo);
    for (const int64_t part : parts)
      sizes_.push_back(part == kInfer ? ResultSize{{axis}, most} : ResultSize{.literal = part});
  }

  const Shape& input_;
  const Ints& written_;
  Ints codes_;
  Ints axes_;
  bool reverse_;
  bool is_numpy_;
  size_t position_ = 0;
  size_t cursor_ = 0;
  std::vector<ResultSize> sizes_;
};

// In the old `target_shape`, 0 means that the size is inferred.
Ints read_codes(MxNode& n) {
  Ints codes = n.tuple("shape");
  if (!codes.empty()) {
    n.ignore({"target_shape", "keep_highest"});
    return codes;
  }
  codes = n.tuple("target_shape");
  require(!codes.empty(), "attribute 'shape' is missing; MXNet requires it");
  std::ranges::replace(codes, 0, kInfer);
  if (n.flag("keep_highest")) codes[0] = kCopy;
  return codes;
}

// What ONNX's Reshape takes for this size at this index, if a constant will do.
std::optional<int64_t> constant_entry(const ResultSize& size, int64_t index, const Shape& input) {
  if (size.axes.empty()) return size.literal;
  if (size.axes == Ints{index} && size.divisor == 1) return kCopy;
  Dim total = 1;
  for (const int64_t axis : size.axes) total *= input[axis];
  return floor_div(total, size.divisor).constant();
}

Value* computed_entry(Builder& b, const ResultSize& size, Value* x) {
  Value* entry = nullptr;
  for (const int64_t axis : size.axes) {
    Value* factor = Term(b, x).sizes(axis, axis + 1);
    entry = entry == nullptr ? factor : b.op("Mul", {entry, factor});
  }
  return size.divisor == 1 ? entry : b.op("Div", {entry, b.ints({size.divisor})});
}

Value* reshaped(Builder& b, Value* x, const std::vector<ResultSize>& sizes) {
  // If only one size is not constant, it can be left as -1 for ONNX to infer.
  Ints entries;
  for (const ResultSize& size : sizes) {
    entries.push_back(constant_entry(size, std::ssize(entries), b.shape(x)).value_or(kInfer));
  }
  if (std::ranges::count(entries, kInfer) <= 1) return b.op("Reshape", {x, b.ints(entries)});

  Values parts;
  for (size_t index = 0; index < sizes.size(); ++index) {
    const bool is_computed = entries[index] == kInfer && !sizes[index].is_inferred();
    parts.push_back(is_computed ? computed_entry(b, sizes[index], x) : b.ints({entries[index]}));
  }
  return b.op("Reshape", {x, b.op("Concat", parts, {{"axis", 0}})});
}

Value* reshape(Builder& b, MxNode& n) {
  Value* x = n.input(0);
  const Ints codes = read_codes(n);
  const bool reverse = n.flag("reverse") && !n.tuple("shape").empty();
  return reshaped(b, x, CodeReader(b.shape(x), codes, reverse, false).read());
}

Ints read_new_shape(MxNode& n) {
  n.choice("order", {"C"}, "C");
  require(n.has("newshape"), "attribute 'newshape' is missing; MXNet requires it");
  return n.tuple("newshape");
}

Value* numpy_reshape_by_codes(Builder& b, MxNode& n) {
  Value* x = n.input(0);
  const Ints codes = read_new_shape(n);
  return reshaped(b, x, CodeReader(b.shape(x), codes, n.flag("reverse"), true).read());
}

Value* numpy_reshape(Builder& b, MxNode& n) {
  const Ints sizes = read_new_shape(n);
  if (std::ranges::count(sizes, 0) == 0) return b.op("Reshape", {n.input(0), b.ints(sizes)});
  return b.op("Reshape", {n.input(0), b.ints(sizes)}, {{"allowzero", 1}});
}

Value* flatten(Builder& b, MxNode& n) { return flattened(b, n.input(0)); }

}  // namespace

Translations reshape_translations() {
  return {
      {"Flatten", flatten, expects_its_output},
      {"Reshape", reshape, reshape_expects},
      {"_np_reshape", numpy_reshape},
      {"_npx_reshape", numpy_reshape_by_codes},
  };
}

}  // namespace nnferry::mxnet
