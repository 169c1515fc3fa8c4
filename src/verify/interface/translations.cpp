#include "verify/interface/translations.h"

#include <cmath>
#include <utility>
#include <vector>

#include "base/codes.h"
#include "edits/ranges.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

using edits::Layout;
using edits::PortEdit;

// Each sample is a matrix of channels by pixels, or of pixels by channels.
Tensor with_layout(const Tensor& tensor, Layout layout) {
  require(tensor.rank() >= 3, "it is {}, which has no layout", tensor.type_text());
  const bool to_last = layout == Layout::kChannelsLast;
  const int64_t channels = tensor.dim(to_last ? 1 : -1);
  Ints shape = tensor.shape();
  shape.erase(to_last ? shape.begin() + 1 : shape.end() - 1);
  const int64_t pixels = element_count(Ints(shape.begin() + 1, shape.end()));
  shape.insert(to_last ? shape.end() : shape.begin() + 1, channels);

  const int64_t rows = to_last ? channels : pixels;
  const int64_t columns = to_last ? pixels : channels;
  Ints sources;
  sources.reserve(tensor.size());
  for (int64_t start = 0; start < tensor.size(); start += rows * columns) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = 0; row < rows; ++row) sources.push_back(start + row * columns + column);
    }
  }
  return take(tensor, std::move(shape), sources);
}

Layout opposite_of(Layout layout) {
  return layout == Layout::kChannelsLast ? Layout::kChannelsFirst : Layout::kChannelsLast;
}

// `formula` of each element, its channel's mean and its channel's deviation, in double precision.
template <class Formula>
Tensor map_channels(const Tensor& tensor, const PortEdit& edit, Formula formula) {
  const auto& [name, means, deviations] = *edit.normalization;
  int64_t run = 1;
  for (int64_t axis = edit.channel_axis + 1; axis < tensor.rank(); ++axis) run *= tensor.dim(axis);
  std::vector<double> values = tensor.as<double>().copy();
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = formula(values[i], means[i / run % means.size()], deviations[i / run % deviations.size()]);
  return Tensor::of(tensor.shape(), std::move(values));
}

Tensor rounded_to_whole(const Tensor& tensor) {
  std::vector<double> values = tensor.as<double>().copy();
  for (double& value : values) value = std::nearbyint(value);
  return Tensor::of(tensor.shape(), std::move(values));
}

Tensor to_new_form(Tensor tensor, const PortEdit& edit) {
  if (edit.normalization)
    tensor = map_channels(tensor, edit,
                          [](double x, double mean, double deviation) { return x * deviation + mean; });
  if (edit.layout) tensor = with_layout(tensor, *edit.layout);
  if (edit.is_input && is_float(tensor.dtype()) && !is_float(edit.dtype)) tensor = rounded_to_whole(tensor);
  return edits::saturating_cast(tensor, edit.dtype);
}

Tensor to_old_form(Tensor tensor, const PortEdit& edit) {
  if (edit.layout) tensor = with_layout(tensor, opposite_of(*edit.layout));
  // In the model's own precision, since a last digit may decide a comparison with a threshold.
  const auto normalized = [&](double x, double mean, double deviation) -> double {
    if (edit.before.dtype == DType::kDouble) return (x - mean) / deviation;
    return (static_cast<float>(x) - static_cast<float>(mean)) / static_cast<float>(deviation);
  };
  if (edit.normalization) tensor = map_channels(tensor, edit, normalized);
  return tensor.cast(edit.before.dtype);
}

// A float input is rounded and clamped to what the new type holds, as a picture is.
std::optional<Problem> range_problem(const Tensor& tensor, const PortEdit& edit) {
  if (edit.is_input && is_float(tensor.dtype())) return std::nullopt;
  const std::optional<std::string> number = edits::first_out_of_range(tensor, edit.dtype);
  if (!number) return std::nullopt;
  return Problem{{},
                 fmt::format("it holds {}, which {} cannot", *number, name_of(edit.dtype)),
                 fmt::format("keep its type {}, or choose one with a wider range", name_of(tensor.dtype())),
                 Code::kOutOfRange};
}

}  // namespace

PortChange change_of(const PortEdit& edit) {
  return {.before = edit.name,
          .after = edit.name,
          .forward = [edit](const Datum& datum) { return to_new_form(datum.tensor(), edit); },
          .backward = [edit](const Datum& datum) { return to_old_form(datum.tensor(), edit); },
          .misfit = [edit](const Datum& datum) { return range_problem(datum.tensor(), edit); }};
}

PortChange frozen_input(const std::string& name, const Tensor& value) {
  return {.before = name, .backward = [value](const Datum& /*absent*/) { return value; }};
}

}  // namespace nnferry
