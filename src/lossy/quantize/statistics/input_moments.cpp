#include "lossy/quantize/statistics/input_moments.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/budget.h"
#include "kernels/gemm/strided_product.h"
#include "ops/core/node_operands.h"
#include "ops/nn/conv.h"

namespace nnferry::lossy::quant {
namespace {

// Fewer rows at a time would spend more on adding up the blocks than on multiplying.
constexpr int64_t kLeastPendingRows = 128;

}  // namespace

InputMoments::InputMoments(const Layer& layer, int64_t largest_block, int64_t rows_per_sample)
    : layer_(layer),
      rows_per_sample_(rows_per_sample),
      sums_(layer.groups * layer.columns()),
      capacity_(std::max(rows_per_sample, kLeastPendingRows)) {
  pending_.resize(affordable<float>(std::ssize(sums_) * capacity_));
  const int64_t parts = kernels::divide_up(layer.columns(), largest_block);
  for (int64_t group = 0; group < layer.groups; ++group) {
    const kernels::Range all = {group * layer.columns(), (group + 1) * layer.columns()};
    for (int64_t part = 0; part < parts; ++part) {
      const kernels::Range columns = all.part(part, parts);
      blocks_.push_back({columns, std::vector<float>(affordable<float>(columns.size() * columns.size()))});
    }
  }
}

// Multiples of the golden ratio spread evenly, and fall in step with no row length.
Ints InputMoments::choose_positions(int64_t count) {
  positions_ += static_cast<double>(count);
  Ints chosen(std::min(count, rows_per_sample_));
  std::iota(chosen.begin(), chosen.end(), 0);
  if (count <= rows_per_sample_) return chosen;
  for (int64_t& position : chosen) {
    const double turns = (rows_ + static_cast<double>(position)) * std::numbers::phi;
    position = static_cast<int64_t>((turns - std::floor(turns)) * static_cast<double>(count));
  }
  std::ranges::sort(chosen);
  return chosen;
}

InputMoments::Patches InputMoments::patches_of(const Ints& shape) {
  if (layer_.kind == Layer::Kind::kProduct) {
    Ints offsets = choose_positions(element_count(shape) / layer_.channels);
    for (int64_t& offset : offsets) offset *= layer_.channels;
    return {std::ssize(offsets), 1, offsets};
  }
  const WindowAxes axes = Conv::read(NodeOperands(*layer_.node)).window.over(shape);
  const int64_t plane = element_count(sizes_of(axes, &WindowAxis::input));
  const Ints positions = choose_positions(shape[0] * element_count(sizes_of(axes, &WindowAxis::output)));
  const auto offset_of = [&](int64_t position, int64_t tap) -> int64_t {
    int64_t offset = 0;
    int64_t stride = 1;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      const int64_t source = axis->source(position % axis->output, tap % axis->kernel);
      if (source < 0 || source >= axis->input) return -1;
      offset += source * stride;
      stride *= axis->input;
      position /= axis->output;
      tap /= axis->kernel;
    }
    return offset + position * shape[1] * plane;
  };
  Patches patches = {std::ssize(positions), plane};
  for (int64_t tap = 0; tap < layer_.taps; ++tap) {
    for (const int64_t position : positions) patches.offsets.push_back(offset_of(position, tap));
  }
  return patches;
}

void InputMoments::add(const Tensor& input) {
  if (input.size() == 0) return;
  const Elements<float> values = input.as<float>();
  const Patches patches = patches_of(input.shape());
  if (pending_rows_ + patches.count > capacity_) multiply_pending();
  for (int64_t column = 0; column < std::ssize(sums_); ++column) {
    const float* channel = values.data() + column / layer_.taps * patches.channel_stride;
    const int64_t* offsets = patches.offsets.data() + column % layer_.taps * patches.count;
    float* rows = pending_.data() + column * capacity_ + pending_rows_;
    double sum = 0;
    for (int64_t row = 0; row < patches.count; ++row) {
      const float value = offsets[row] < 0 ? 0 : channel[offsets[row]];
      rows[row] = std::isfinite(value) ? value : 0;
      sum += rows[row];
    }
    sums_[column] += sum;
  }
  pending_rows_ += patches.count;
  rows_ += static_cast<double>(patches.count);
}

void InputMoments::multiply_pending() {
  if (pending_rows_ == 0) return;
  std::vector<float> products;
  for (Block& block : blocks_) {
    const int64_t size = block.columns.size();
    const float* rows = pending_.data() + block.columns.begin * capacity_;
    products.resize(block.products.size());
    kernels::multiply({size, pending_rows_, size, size}, {rows, {capacity_, 1}}, {rows, {1, capacity_}},
                      products.data(), {0, size}, {0, size});
    std::ranges::transform(block.products, products, block.products.begin(), std::plus());
  }
  pending_rows_ = 0;
}

std::vector<double> InputMoments::mean_squares_of_channels() const {
  std::vector<double> squares(layer_.input_channels());
  for (const auto& [columns, products] : blocks_) {
    for (int64_t i = 0; i < columns.size(); ++i)
      squares[(columns.begin + i) / layer_.taps] += products[i * columns.size() + i] / std::max(rows_, 1.0);
  }
  return squares;
}

void InputMoments::finish() {
  multiply_pending();
  pending_ = std::vector<float>();
}

}  // namespace nnferry::lossy::quant
