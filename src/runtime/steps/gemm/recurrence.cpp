#include "runtime/steps/gemm/recurrence.h"

#include <algorithm>

#include "runtime/call.h"

namespace nnferry::runtime {
namespace {

using kernels::Cell;
using kernels::Range;
using kernels::Strided;

// Threads synchronize after every time step, which is worthwhile from this much work on.
constexpr double kFlopsPerShareOfStep = 200'000;

// One direction. `shares` threads divide the hidden units of each step.
class DirectionPass {
 public:
  DirectionPass(const Recur& op, const Call& call, int64_t direction, int64_t shares)
      : op_(op),
        call_(call),
        direction_(direction),
        shares_(shares),
        hidden_(op.hidden()),
        blocks_{0, kernels::divide_up(hidden_, kernels::units_per_block())},
        gate_weights_(hidden_ * blocks_.size() * kernels::units_per_block()) {}

  // Neighbouring sequences of one length advance together.
  void run(Range rows) const {
    const auto* lengths = call_.read<int32_t>(Recur::kLengths);
    if (!lengths) return run(rows, op_.steps);
    for (int64_t first = rows.begin, end = first; first < rows.end; first = end) {
      while (end < rows.end && lengths[end] == lengths[first]) ++end;
      run({first, end}, lengths[first]);
    }
  }

 private:
  template <class Float>
  Strided<Float> state(Float* data) const {
    if (!data) return {};
    if (op_.batch_first) return {data + direction_ * hidden_, op_.directions * hidden_};
    return {data + direction_ * op_.batch * hidden_, hidden_};
  }

  Strided<float> output_at(int64_t time) const {
    const int64_t width = op_.directions * hidden_;
    float* sequence = call_.write(Recur::kSequence);
    if (op_.batch_first) return {sequence + time * width + direction_ * hidden_, op_.steps * width};
    return state(sequence + time * op_.batch * width);
  }

  Strided<const float> terms_at(int64_t time) const {
    const int64_t width = op_.directions * op_.gates() * hidden_;
    const float* terms = call_.read(Recur::kTerms) + direction_ * op_.gates() * hidden_;
    if (op_.batch_first) return {terms + time * width, op_.steps * width};
    return {terms + time * op_.batch * width, width};
  }

  // A null source stands for zeros.
  void copy(Strided<const float> from, Strided<float> to, Range rows) const {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      from.data ? std::copy_n(from[row], hidden_, to[row]) : std::fill_n(to[row], hidden_, 0.0F);
    }
  }

  void advance(const kernels::Recurrence& cell, const kernels::TimeStep& step, Range rows) const {
    host::poll_interrupt();
    if (shares_ == 1) return kernels::advance(cell, step, rows, blocks_);
    call_.pool().parallel_for(
        shares_, [&](int64_t share) { kernels::advance(cell, step, rows, blocks_.part(share, shares_)); });
  }

  void advance_in_two_passes(kernels::Recurrence cell, kernels::TimeStep step, Range rows) const {
    const Strided<float> output = step.output;
    step.output = state(call_.write(Recur::kReset));
    advance(cell, step, rows);
    cell.cell = Cell::kGruCandidate;
    step.weights += kernels::gate_count(Cell::kGruGates) * gate_weights_;
    step.factor = {step.output.data, step.output.stride};
    step.output = output;
    advance(cell, step, rows);
  }

  // Steps beyond the end give zeros, and so does the state of an empty sequence.
  void run(Range rows, int64_t length) const {
    const auto initial = [&](Recur::Read slot) { return state(length > 0 ? call_.read(slot) : nullptr); };
    const kernels::Recurrence& cell = op_.cells[direction_];
    const bool backwards = op_.first_runs_backwards || direction_ == 1;
    const Strided<float> last = state(call_.write(Recur::kLastH));
    kernels::TimeStep step{.weights = call_.read(Recur::kWeights) + direction_ * op_.gates() * gate_weights_,
                           .candidate_bias = call_.read(Recur::kCandidateBias) + direction_ * hidden_,
                           .previous = {last.data, last.stride},
                           .memory = state(call_.write(Recur::kMemory))};
    copy(initial(Recur::kInitialH), last, rows);
    copy(initial(Recur::kInitialC), step.memory, rows);
    for (int64_t done = 0; done < length; ++done) {
      const int64_t time = backwards ? length - 1 - done : done;
      step.inputs = terms_at(time);
      step.factor = step.previous;
      step.output = output_at(time);
      step.descending = done % 2 == 1;
      cell.cell == Cell::kGruGates ? advance_in_two_passes(cell, step, rows) : advance(cell, step, rows);
      step.previous = {step.output.data, step.output.stride};
    }
    if (length > 0) copy(step.previous, last, rows);
    for (int64_t time = length; time < op_.steps; ++time) copy({}, output_at(time), rows);
  }

  const Recur& op_;
  const Call& call_;
  int64_t direction_;
  int64_t shares_;
  int64_t hidden_;
  Range blocks_;
  int64_t gate_weights_;  // packed floats for each gate
};

}  // namespace

void check_sequence_lengths(const Call& call, const int32_t* lengths, int64_t batch, int64_t steps) {
  for (int64_t row = 0; lengths && row < batch; ++row) {
    call.require(lengths[row] >= 0 && lengths[row] <= steps,
                 "'sequence_lens' has {}, which is outside [0, {}]", lengths[row], steps);
  }
}

int64_t Recur::gates() const {
  return kernels::gate_count(cells[0].cell == Cell::kGruGates ? Cell::kGru : cells[0].cell);
}

Description Recur::describe() const {
  const auto sums = static_cast<double>(directions * steps * batch * gates() * hidden());
  return {"recurrence", 2 * sums * static_cast<double>(hidden())};
}

// Threads that divide the hidden units each keep their part of the weights in their own cache. Where a step
// is too small for that, they divide the directions and the batch.
void Recur::run(const Call& call) const {
  check_sequence_lengths(call, call.read<int32_t>(kLengths), batch, steps);
  const double flops = describe().flops;
  const auto tasks = [&](double affordable) {
    return std::min<int64_t>(call.tasks_worth(affordable), call.pool().threads());
  };
  const int64_t shares =
      std::min(tasks(flops / static_cast<double>(directions * steps) / kFlopsPerShareOfStep),
               kernels::divide_up(hidden(), kernels::units_per_block()));
  const int64_t apart = tasks(flops / kFlopsPerTask);
  const Range rows{0, batch};
  if (shares > directions || apart == 1) {
    for (int64_t direction = 0; direction < directions; ++direction) {
      DirectionPass(*this, call, direction, shares).run(rows);
    }
    return;
  }
  const int64_t parts = std::min(batch, kernels::divide_up(apart, directions));
  call.pool().parallel_for(directions * parts, [&](int64_t task) {
    DirectionPass(*this, call, task / parts, 1).run(rows.part(task % parts, parts));
  });
}

}  // namespace nnferry::runtime
