#include "runtime/steps/quant/quantized_lstm.h"

#include <algorithm>

#include "runtime/call.h"
#include "runtime/steps/gemm/recurrence.h"
#include "runtime/steps/quant/integer_product.h"

namespace nnferry::runtime {
namespace {

using kernels::IntegerFilters;
using kernels::IntegerProduct;
using kernels::Range;

IntegerProduct product_of_rows(const IntegerFilters& weights, int64_t rows) {
  IntegerProduct product{.weights = weights, .result = IntegerProduct::Result::kFloats};
  product.set_window(kernels::Window::over_rows(rows));
  return product;
}

// Floats that were quantized as by DynamicQuantizeLinear.
struct QuantizedRows {
  const uint8_t* bytes;
  float scale;
  uint8_t zero_point;

  static QuantizedRows of(const float* values, int64_t count, uint8_t* bytes) {
    const kernels::QuantParams params = kernels::dynamic_params(values, count);
    kernels::quantize(values, count, params, bytes);
    return {bytes, params.scale, static_cast<uint8_t>(params.zero_point)};
  }
};

class QuantizedPass {
 public:
  QuantizedPass(const RecurQuantized& op, const Call& call, int64_t direction)
      : op_(op),
        call_(call),
        direction_(direction),
        hidden_(op.hidden()),
        width_(op.state_weights.filters),
        terms_(call.write(RecurQuantized::kTerms) + direction * op.steps * op.batch * width_) {}

  void multiply_input(const QuantizedRows& input, int64_t rows, Range part) const {
    const IntegerProduct product = product_of_rows(op_.input_weights, rows);
    kernels::IntegerOperands operands = operands_of(product, input, RecurQuantized::kInputWeights, terms_);
    operands.epilogue.shift = call_.read(RecurQuantized::kBias) + direction_ * width_;
    kernels::multiply_integers(product, operands, part, {0, product.panels()});
  }

  // Steps beyond the end of a sequence give zeros, and so does the state of an empty one.
  void recur(int64_t longest) const {
    const IntegerProduct product = product_of_rows(op_.state_weights, op_.batch);
    uint8_t* bytes = call_.task_scratch<uint8_t>() + kernels::in_cache_lines(product.scratch_bytes());
    auto* recalled = reinterpret_cast<float*>(bytes + kernels::in_cache_lines(op_.batch * hidden_));
    start(RecurQuantized::kInitialH, RecurQuantized::kState);
    start(RecurQuantized::kInitialC, RecurQuantized::kMemory);
    for (int64_t done = 0; done < longest; ++done) {
      host::poll_interrupt();
      const QuantizedRows factor =
          QuantizedRows::of(state(RecurQuantized::kState, 0), op_.batch * hidden_, bytes);
      kernels::multiply_integers(product,
                                 operands_of(product, factor, RecurQuantized::kStateWeights, recalled),
                                 {0, op_.batch}, {0, product.panels()});
      for (int64_t row = 0; row < op_.batch; ++row) advance(row, done, recalled + row * width_);
    }
    for (int64_t row = 0; row < op_.batch; ++row) {
      for (int64_t time = length_of(row); time < op_.steps; ++time)
        std::fill_n(output(time, row), hidden_, 0.0F);
      if (length_of(row) > 0) continue;
      for (const auto slot : {RecurQuantized::kLastH, RecurQuantized::kMemory})
        std::fill_n(state(slot, row), hidden_, 0.0F);
    }
  }

 private:
  // The scales are the read after the weights.
  kernels::IntegerOperands operands_of(const IntegerProduct& product, const QuantizedRows& rows,
                                       RecurQuantized::Read weights, float* results) const {
    return {.input = rows.bytes,
            .packed = call_.read(weights) + direction_ * RecurQuantized::stride_of(product.weights),
            .output = results,
            .scratch = call_.task_scratch<uint8_t>(),
            .input_zero_points = {&rows.zero_point},
            .input_scales = {&rows.scale},
            .weight_scales = {call_.read(weights + 1) + direction_ * width_, false}};
  }

  int64_t length_of(int64_t row) const {
    const auto* lengths = call_.read<int32_t>(RecurQuantized::kLengths);
    return lengths ? lengths[row] : op_.steps;
  }

  float* state(RecurQuantized::Write slot, int64_t row) const {
    return call_.write(slot) + (direction_ * op_.batch + row) * hidden_;
  }

  float* output(int64_t time, int64_t row) const {
    return state(RecurQuantized::kSequence, row) + time * op_.directions * op_.batch * hidden_;
  }

  void start(RecurQuantized::Read initial, RecurQuantized::Write slot) const {
    const int64_t size = op_.batch * hidden_;
    const float* given = call_.read(initial);
    given ? std::copy_n(given + direction_ * size, size, state(slot, 0))
          : std::fill_n(state(slot, 0), size, 0.0F);
  }

  void advance(int64_t row, int64_t done, float* recalled) const {
    const int64_t length = length_of(row);
    float* h = state(RecurQuantized::kState, row);
    if (done >= length) {
      if (op_.clears_ended_states || length == 0) std::fill_n(h, hidden_, 0.0F);
      return;
    }
    const int64_t time = op_.first_runs_backwards || direction_ == 1 ? length - 1 - done : done;
    kernels::apply_lstm_gates(op_.cells[direction_], terms_ + (time * op_.batch + row) * width_, recalled,
                              state(RecurQuantized::kMemory, row), h);
    std::copy_n(h, hidden_, output(time, row));
    if (done + 1 == length) std::copy_n(h, hidden_, state(RecurQuantized::kLastH, row));
  }

  const RecurQuantized& op_;
  const Call& call_;
  int64_t direction_;
  int64_t hidden_;
  int64_t width_;  // of all gates
  float* terms_;
};

}  // namespace

int64_t RecurQuantized::stride_of(const IntegerFilters& weights) {
  return kernels::round_up(weights.packed_size(), kernels::kFloatsPerCacheLine);
}

int64_t RecurQuantized::task_scratch() const {
  const int64_t for_a_step = kernels::in_cache_lines(product_of_rows(state_weights, batch).scratch_bytes()) +
                             kernels::in_cache_lines(batch * hidden()) +
                             batch * state_weights.filters * int64_t{sizeof(float)};
  return std::max(for_a_step, product_of_rows(input_weights, steps * batch).scratch_bytes());
}

Description RecurQuantized::describe() const {
  const auto sums = static_cast<double>(directions * steps * batch * state_weights.filters);
  return {"integer recurrence", 2 * sums * static_cast<double>(input_weights.channels + hidden())};
}

// All sequences share a scale at each step, so only the directions run apart.
void RecurQuantized::run(const Call& call) const {
  const auto* lengths = call.read<int32_t>(kLengths);
  check_sequence_lengths(call, lengths, batch, steps);
  const int64_t longest = lengths ? *std::max_element(lengths, lengths + batch) : steps;
  const Range rows{0, longest * batch};
  const QuantizedRows input = QuantizedRows::of(call.read(kInput), rows.size() * input_weights.channels,
                                                call.write<uint8_t>(kInputBytes));
  const int64_t parts =
      call.tasks_worth(describe().flops / kFlopsPerTask / kSpeedOfBytes / static_cast<double>(directions));
  call.pool().parallel_for(directions * parts, [&](int64_t task) {
    QuantizedPass(*this, call, task / parts)
        .multiply_input(input, steps * batch, rows.part(task % parts, parts));
  });
  call.pool().parallel_for(directions,
                           [&](int64_t direction) { QuantizedPass(*this, call, direction).recur(longest); });
}

}  // namespace nnferry::runtime
