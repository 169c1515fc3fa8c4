// Scan. Version 8 has a batch axis, and scans each batch entry up to its own sequence length.
#include <algorithm>

#include "base/budget.h"
#include "ops/control/iteration.h"

namespace nnferry {
namespace {

// The axis and direction in which a scan input is read or a scan output is written.
struct ScanAxis {
  int64_t axis;
  bool reversed;
};

std::vector<ScanAxis> read_scan_axes(const Operands& op, size_t count, std::string_view axes_name,
                                     std::string_view directions_name) {
  const auto list = [&](std::string_view name) {
    const Ints values = op.has(name) ? op.integers(name) : Ints(count);
    require(values.size() == count, "'{}' has {} entries, but must have {}", name, values.size(), count);
    return values;
  };
  const Ints axes = list(axes_name);
  std::vector<ScanAxis> scan_axes;
  for (const int64_t direction : list(directions_name)) {
    require(direction == 0 || direction == 1, "'{}' holds {}, but takes 0 and 1", directions_name, direction);
    scan_axes.push_back({axes[scan_axes.size()], direction == 1});
  }
  return scan_axes;
}

// The common size of the inputs from `first` on, each measured along the axis that `axis_of` gives for it.
template <class AxisOf>
Dim common_size(const Operands& op, size_t first, std::string_view what, AxisOf axis_of) {
  std::optional<Dim> size;
  for (size_t position = first; position < op.input_count(); ++position) {
    if (!op.input(position).shape) continue;
    const Dim& own = op.shape(position)[normalize_axis(axis_of(position - first), op.rank(position))];
    size = size ? unify(*size, own, what) : own;
  }
  return size ? *size : Dim::unknown();
}

struct Scan {
  Body body;
  bool batched;
  std::vector<ScanAxis> reads;
  std::vector<ScanAxis> writes;

  static Scan read(const Operands& op) {
    const bool batched = op.version() < 9;
    const int64_t operands = std::ssize(op.node().inputs()) - (batched ? 1 : 0);
    const int64_t scanned = op.integer("num_scan_inputs");
    require(scanned >= 1 && scanned <= operands, "'num_scan_inputs' is {}, but must lie in [1, {}]", scanned,
            operands);
    const Body body = {op.graph("body"), static_cast<size_t>(operands - scanned)};
    require(op.output_count() >= body.carried_count, "it has {} states, but {} outputs", body.carried_count,
            op.output_count());
    require_output_count(body.graph, op.output_count());
    return {body, batched,
            read_scan_axes(op, scanned, "scan_input_axes", batched ? "directions" : "scan_input_directions"),
            read_scan_axes(op, body.scan_output_count(), "scan_output_axes", "scan_output_directions")};
  }

  size_t first_state() const { return batched ? 1 : 0; }

  Dim length(const Operands& op) const {
    return common_size(op, first_state() + body.carried_count, "the lengths of the scan inputs",
                       [&](size_t i) { return batched ? 1 : reads[i].axis; });
  }

  static Dim batch_size(const Operands& op) {
    return common_size(op, 1, "the batch sizes", [](size_t /*input*/) { return 0; });
  }

  void infer(Infer& c) const {
    std::vector<Fact> inputs;
    for (size_t position = first_state(); position < c.input_count(); ++position) {
      inputs.push_back(batched ? unstacked(c.input(position), 0) : c.input(position));
    }
    for (size_t i = 0; i < reads.size(); ++i) {
      Fact& scanned = inputs[body.carried_count + i];
      scanned = unstacked(scanned, reads[i].axis);
    }
    const Dim steps = length(c);
    const Dim batch = batched ? batch_size(c) : 1;
    const bool takes_all_steps = !batched || (!c.has_input(0) && less(0, batch) == Truth::kYes);
    std::vector<Fact> results =
        LoopInvariant(c, body, std::move(inputs)).results(takes_all_steps ? steps : Dim::unknown());
    for (size_t i = 0; i < writes.size(); ++i) {
      Fact& written = results[body.carried_count + i];
      written = stacked(written, steps, writes[i].axis);
    }
    for (size_t output = 0; output < results.size(); ++output) {
      c.set(output, batched ? stacked(results[output], batch, 0) : results[output]);
    }
  }

  // `operands` are the states, then the scan inputs.
  LoopState scan(Eval& c, const std::vector<Tensor>& operands, int64_t steps) const {
    LoopState iterations(body, {operands.begin(), operands.end() - std::ssize(reads)});
    for (int64_t step = 0; step < steps; ++step) {
      std::vector<Datum> slices;
      for (const ScanAxis& scan_axis : reads) {
        const Tensor& scanned = operands[body.carried_count + slices.size()];
        slices.emplace_back(slice_at(scanned, scan_axis.axis, scan_axis.reversed ? steps - 1 - step : step));
      }
      iterations.step(c, std::move(slices));
    }
    return iterations;
  }

  void eval(Eval& c, Infer& inference) const {
    if (batched) return eval_batch(c, inference);
    std::vector<Tensor> operands;
    for (size_t position = 0; position < c.input_count(); ++position) operands.push_back(c.input(position));
    const int64_t steps = length(inference).constant().value();
    if (steps == 0) return skip(c, inference);

    LoopState iterations = scan(c, operands, steps);
    c.outputs() = std::move(iterations.carried);
    for (size_t i = 0; i < writes.size(); ++i) {
      if (writes[i].reversed) std::ranges::reverse(iterations.slices[i]);
      c.outputs().emplace_back(stack(iterations.slices[i], writes[i].axis));
    }
  }

  void eval_batch(Eval& c, Infer& inference) const {
    const int64_t longest = length(inference).constant().value();
    const Ints lengths = row_lengths(c, batch_size(inference).constant().value(), longest);
    if (std::ranges::count(lengths, 0) == std::ssize(lengths)) return skip(c, inference);

    std::vector<LoopState> rows;
    for (const int64_t steps : lengths) {
      std::vector<Tensor> operands;
      for (size_t position = 1; position < c.input_count(); ++position) {
        operands.push_back(slice_at(c.input(position), 0, std::ssize(rows)));
      }
      rows.push_back(scan(c, operands, steps));
    }
    const LoopState& longest_row = rows[std::ranges::max_element(lengths) - lengths.begin()];
    for (size_t output = 0; output < c.output_count(); ++output) {
      std::vector<Tensor> parts;
      for (const LoopState& row : rows) {
        const size_t i = output - body.carried_count;
        parts.push_back(output < body.carried_count
                            ? row.carried[output].tensor()
                            : padded(row.slices[i], longest, longest_row.slices[i][0]));
      }
      c.set(output, stack(parts, 0));
    }
  }

  static Ints row_lengths(const Eval& c, int64_t batch, int64_t longest) {
    Ints lengths = c.has_input(0) ? c.input(0).ints() : Ints(batch, longest);
    const auto fits = [&](int64_t steps) { return steps >= 0 && steps <= longest; };
    require(std::ssize(lengths) == batch && std::ranges::all_of(lengths, fits),
            "'sequence_lens' must hold {} lengths in [0, {}]", batch, longest);
    return lengths;
  }

  static Tensor padded(std::vector<Tensor> slices, int64_t count, const Tensor& like) {
    slices.resize(affordable<Tensor>(count), Tensor::zeros(like.dtype(), like.shape()));
    return stack(slices, 0);
  }

  void skip(Eval& c, Infer& inference) const {
    infer(inference);
    for (size_t i = 0; i < body.carried_count; ++i) c.set(i, c.datum(first_state() + i));
    for (size_t i = 0; i < writes.size(); ++i) {
      const size_t output = body.carried_count + i;
      Fact stated = stacked(body_output_fact(body.graph, output), length(inference), writes[i].axis);
      if (batched) stated = stacked(stated, batch_size(inference), 0);
      c.set(output, empty_scan_output(inference.outputs()[output], stated));
    }
  }
};

constexpr Operator kScanOperators[] = {define_iterating<Scan>("Scan")};

}  // namespace

Operators scan_operators() { return kScanOperators; }

}  // namespace nnferry
