#include "api/io/samples/batch_axis.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "ir/node.h"
#include "symbolic/placeholder_names.h"

namespace nnferry {
namespace {

using DeclaredDims = std::span<const DeclaredDim>;
using Evidence = BatchAxis::Evidence;

constexpr std::string_view kWordsForOtherAxes[] = {"seq",  "time", "len",   "frame",  "token",
                                                   "step", "node", "point", "height", "channel"};

int64_t fixed_size(const DeclaredDim& dim) { return std::max<int64_t>(dim.size.value_or(0), 0); }

std::string size_name(const DeclaredDim& dim) {
  return is_placeholder_name(dim.name.value_or("")) ? "" : lowercase(*dim.name);
}

bool is_named_batch(const DeclaredDim& dim) {
  const std::string name = size_name(dim);
  return name.find("batch") != std::string::npos || name == "b" || name == "bs";
}

bool is_named_otherwise(const DeclaredDim& dim) {
  const std::string name = size_name(dim);
  const auto is_in_name = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  return name == "t" || name == "h" || std::ranges::any_of(kWordsForOtherAxes, is_in_name);
}

// `except` is an axis that may have any size.
bool sizes_fit(std::span<const int64_t> sizes, DeclaredDims dims, int64_t except = -1) {
  if (sizes.size() != dims.size()) return false;
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (axis != except && dims[axis].size.value_or(-1) >= 0 && dims[axis].size != sizes[axis]) return false;
  }
  return true;
}

// Whether a recurrent layer takes it as [time, batch, features], or as a state of [directions, batch, size].
bool is_sequence_first(const Value& input) {
  return std::ranges::any_of(input.uses(), [](const Use& use) {
    const Node& node = *use.node;
    const Attribute* layout = node.attribute("layout");
    return (node.is("LSTM") || node.is("GRU") || node.is("RNN")) &&
           (layout == nullptr || layout->ints == Ints{0});
  });
}

bool is_convolved(const Value& input) {
  return std::ranges::any_of(input.uses(), [](const Use& use) { return use.node->is("Conv"); });
}

// For an array of the input's own rank, which is not 0. The axis is -1 if none can be a batch.
std::pair<int64_t, Evidence> find_batch_axis(const Ints& shape, DeclaredDims dims, const Value& input) {
  if (dims.size() == 3 && is_sequence_first(input)) return {1, Evidence::kCertain};
  if (const auto named = std::ranges::find_if(dims, is_named_batch); named != dims.end())
    return {named - dims.begin(), Evidence::kCertain};
  const int64_t first_size = fixed_size(dims[0]);
  if (is_convolved(input) || (first_size == 1 && shape[0] != 1)) return {0, Evidence::kCertain};
  if (dims.size() == 1) return {0, Evidence::kPossible};  // such as a waveform
  if (dims.size() == 3) {
    // [T,1,F], or a state such as [2,1,128].
    if (fixed_size(dims[1]) == 1 && size_name(dims[0]) != "n") return {1, Evidence::kCertain};
    if (first_size == shape[0] || is_named_otherwise(dims[0])) return {1, Evidence::kPossible};
  }
  const std::string name = size_name(dims[0]);
  const bool is_square = !name.empty() && std::ranges::count(dims, name, size_name) > 1;
  if (is_square || is_named_otherwise(dims[0])) return {-1, Evidence::kPossible};
  return {0, first_size > 0 ? Evidence::kCertain : Evidence::kLikely};
}

[[noreturn]] void fail_on_shape(const Ints& shape, const Port& input, DeclaredDims dims) {
  std::vector<std::string> sizes;
  for (const DeclaredDim& dim : dims)
    sizes.push_back(dim.size.value_or(-1) >= 0 ? std::to_string(*dim.size)
                                               : printable(dim.name.value_or("?")));
  std::vector<std::string> stacked = sizes;
  const bool starts_with_batch =
      !dims.empty() && (fixed_size(dims[0]) == 1 || is_named_batch(dims[0]) || size_name(dims[0]) == "n");
  if (starts_with_batch) stacked.erase(stacked.begin());
  stacked.insert(stacked.begin(), "samples");
  const bool has_channels_last = shape.size() >= 3 && dims.size() >= 3 && shape.back() == 3 &&
                                 dims[dims.size() - 3].size == 3 && dims.back().size != 3;
  fail("input {} is given as {}, but the model takes [{}]; save that shape, or many samples as [{}]{}",
       quote(input.value->name()), to_string(shape), join(sizes, ","), join(stacked, ","),
       has_channels_last ? ", with the channels before the height" : "");
}

}  // namespace

ArrayFit fit_array(const Ints& shape, const Port& input) {
  const std::vector<DeclaredDim> declared =
      input.declared.type.shape.value_or(std::vector<DeclaredDim>(shape.size()));
  const DeclaredDims dims = declared;
  if (!shape.empty() && sizes_fit(std::span(shape).subspan(1), dims))
    return {BatchAxis{.rows = shape[0], .step = 1, .is_extra = true}};
  if (!dims.empty() && fixed_size(dims[0]) <= 1 && sizes_fit(shape, dims.subspan(1)))
    return {.lacks_batch_axis = true};
  if (shape.size() != dims.size()) fail_on_shape(shape, input, dims);
  if (shape.empty()) return {};

  const auto [axis, evidence] = find_batch_axis(shape, dims, *input.value);
  if (!sizes_fit(shape, dims, axis)) fail_on_shape(shape, input, dims);
  if (axis < 0 || dims[axis].size == shape[axis]) return {};
  const int64_t step = fixed_size(dims[axis]);
  // A longer waveform is no batch of waveforms.
  if (evidence == Evidence::kPossible && step > 0) fail_on_shape(shape, input, dims);
  return {BatchAxis{axis, shape[axis], step, evidence, false, size_name(dims[axis])}};
}

}  // namespace nnferry
