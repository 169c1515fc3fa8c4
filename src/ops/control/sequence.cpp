// Building, reading and taking apart sequences of tensors.
#include <algorithm>
#include <numeric>

#include "base/budget.h"
#include "ops/control/iteration.h"
#include "ops/control/merge_facts.h"
#include "ops/core/operator.h"
#include "ops/core/symbolic_elements.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

// Checks a position, which may be negative, and returns it counted from the front. An insertion may also name
// the position after the last item, so it passes 1 for `extra_positions`.
int64_t position_from_front(int64_t length, int64_t position, int64_t extra_positions = 0) {
  require(position >= -length && position < length + extra_positions,
          "position {} is outside a sequence of length {}", position, length);
  return position < 0 ? position + length : position;
}

// The same during inference; nullopt unless the length and the position are both known.
std::optional<int64_t> known_position(const Fact& sequence, const Dim& position,
                                      int64_t extra_positions = 0) {
  const std::optional<int64_t> length = length_of(sequence).constant();
  if (!length || !position.is_constant()) return std::nullopt;
  return position_from_front(*length, *position.constant(), extra_positions);
}

struct SequenceEmpty {
  DType dtype;

  static SequenceEmpty read(const Operands& op) { return {dtype_from_code(op.integer("dtype", 1))}; }
  void infer(Infer& c) const { c.set(0, sequence_of(dtype, {})); }
  void eval(Eval& c) const { c.set(0, Datum::sequence(dtype, {})); }
};

struct SequenceConstruct {
  static SequenceConstruct read(const Operands& /*op*/) { return {}; }

  static void infer(Infer& c) {
    std::vector<Fact> items;
    for (size_t position = 0; position < c.input_count(); ++position) items.push_back(c.input(position));
    c.set(0, sequence_of(c.dtype(0), std::move(items)));
  }

  static void eval(Eval& c) {
    std::vector<Datum> items;
    for (size_t position = 0; position < c.input_count(); ++position) items.push_back(c.datum(position));
    c.set(0, Datum::sequence(c.input(0).dtype(), std::move(items)));
  }
};

struct SequenceInsert {
  Dim position;

  static SequenceInsert read(const Operands& op) {
    return {op.has("position") ? op.dim("position") : length_of(op.input(0))};
  }

  void infer(Infer& c) const {
    const Fact& sequence = c.input(0);
    const Fact& item = c.input(1);
    if (sequence.dtype != item.dtype && sequence.dtype != DType::kUnknown && item.dtype != DType::kUnknown) {
      fail("{} cannot be inserted into {}", item.text(), sequence.text());
    }
    const std::optional<int64_t> index = known_position(sequence, position, 1);
    if (sequence.length == Dim(0)) {
      c.set(0, sequence_of(sequence.dtype, {item}));
    } else if (index && sequence.items) {
      std::vector<Fact> items = *sequence.items;
      items.insert(items.begin() + *index, item);
      c.set(0, sequence_of(sequence.dtype, std::move(items)));
    } else {
      c.set(0, sequence_of(merge(any_item(sequence), item), length_of(sequence) + 1));
    }
  }

  void eval(Eval& c) const {
    const Datum& sequence = c.datum(0);
    const int64_t index = position_from_front(sequence.length(), *position.constant(), 1);
    // Appending shares storage with the input sequence. That is avoided for an empty one, because it is often
    // a constant and would keep every appended item alive.
    if (index == sequence.length() && index > 0) return c.set(0, sequence.appended(c.datum(1)));
    std::vector<Datum> items = sequence.items();
    items.insert(items.begin() + index, c.datum(1));
    c.set(0, Datum::sequence(c.input(1).dtype(), std::move(items)));
  }
};

struct SequenceAt {
  Dim position;

  static SequenceAt read(const Operands& op) { return {op.dim("position")}; }

  void infer(Infer& c) const {
    const Fact& sequence = c.input(0);
    const std::optional<int64_t> index = known_position(sequence, position);
    c.set(0, index && sequence.items ? (*sequence.items)[*index] : any_item(sequence));
  }

  void eval(Eval& c) const {
    c.set(0, c.datum(0).item(position_from_front(c.datum(0).length(), *position.constant())));
  }
};

struct SequenceErase {
  Dim position;

  static SequenceErase read(const Operands& op) { return {op.dim("position", -1)}; }

  void infer(Infer& c) const {
    const Fact& sequence = c.input(0);
    require(sequence.length != Dim(0), "the sequence is empty");
    const std::optional<int64_t> index = known_position(sequence, position);
    if (!index || !sequence.items) return c.set(0, sequence_of(any_item(sequence), length_of(sequence) - 1));
    std::vector<Fact> items = *sequence.items;
    items.erase(items.begin() + *index);
    c.set(0, sequence_of(sequence.dtype, std::move(items)));
  }

  void eval(Eval& c) const {
    std::vector<Datum> items = c.datum(0).items();
    items.erase(items.begin() + position_from_front(std::ssize(items), *position.constant()));
    c.set(0, Datum::sequence(c.datum(0).dtype(), std::move(items)));
  }
};

struct SequenceLength {
  static SequenceLength read(const Operands& /*op*/) { return {}; }
  static void infer(Infer& c) { c.set(0, Fact::tracked(DType::kInt64, {}, {length_of(c.input(0))})); }
  static void eval(Eval& c) { c.set(0, Tensor::scalar(c.datum(0).length())); }
};

struct SplitToSequence {
  int64_t axis;
  bool keeps_axis;

  static SplitToSequence read(const Operands& op) {
    return {op.integer("axis"), op.has("split") || op.flag("keepdims")};
  }

  void infer(Infer& c) const {
    c.set(0, sequence_of(Fact::tensor(c.dtype(0)), Dim::unknown()));
    const Dim size = c.shape(0)[normalize_axis(axis, c.rank(0))];
    c.set(0, sequence_of(part(c, Dim::unknown()), Dim::unknown()));
    if (!c.has("split") || c.rank(1) == 0) return infer_chunks(c, size, as_size(c.dim("split", 1)));

    c.set(0, sequence_of(part(c, Dim::unknown()), c.shape(1, 1).front()));
    const std::vector<Dim> lengths = c.dims("split");
    const bool adds_up = equal(std::accumulate(lengths.begin(), lengths.end(), Dim(0)), size) != Truth::kNo;
    const auto is_negative = [](const Dim& length) { return less(length, 0) == Truth::kYes; };
    if (!adds_up || std::ranges::any_of(lengths, is_negative)) {
      fail("parts of {} do not make up axis {} of {}", to_string(lengths), axis, to_string(c.shape(0)));
    }
    std::vector<Fact> items;
    for (const Dim& length : lengths) items.push_back(part(c, as_size(length)));
    c.set(0, sequence_of(c.dtype(0), std::move(items)));
  }

  void infer_chunks(Infer& c, const Dim& size, const Dim& chunk) const {
    require(less(0, chunk) != Truth::kNo, "'split' is {}, but must be positive",
            chunk.constant().value_or(0));
    const Dim count = ceil_div(size, chunk);
    const int64_t tracked = count.constant().value_or(0);
    if (tracked == 0 || tracked > kMaxTrackedItems) {
      return c.set(0, sequence_of(part(c, count * chunk == size ? chunk : Dim::unknown()), count));
    }
    std::vector<Fact> items(tracked - 1, part(c, chunk));
    items.push_back(part(c, size - chunk * (count - 1)));
    c.set(0, sequence_of(c.dtype(0), std::move(items)));
  }

  Fact part(const Infer& c, const Dim& length) const {
    if (!keeps_axis) return unstacked(c.input(0), axis);
    Shape shape = c.shape(0);
    shape[normalize_axis(axis, c.rank(0))] = length;
    return Fact::tensor(c.dtype(0), std::move(shape));
  }

  void eval(Eval& c) const {
    const Tensor& input = c.input(0);
    const int64_t along = normalize_axis(axis, input.rank());
    std::vector<Datum> items;
    int64_t start = 0;
    for (const int64_t length : part_lengths(c, input.dim(along))) {
      require(length <= input.dim(along) - start, "the parts are longer than axis {}", axis);
      items.emplace_back(keeps_axis ? narrow(input, along, start, length) : slice_at(input, along, start));
      start += length;
    }
    c.set(0, Datum::sequence(input.dtype(), std::move(items)));
  }

  static Ints part_lengths(const Eval& c, int64_t size) {
    if (c.has_input(1) && c.input(1).rank() > 0) return c.input(1).ints();
    const int64_t chunk = c.has_input(1) ? c.input(1).item<int64_t>() : 1;
    Ints lengths(affordable<Datum>(size / chunk), chunk);
    if (size % chunk != 0) lengths.push_back(size % chunk);
    return lengths;
  }
};

struct ConcatFromSequence {
  int64_t axis;
  bool new_axis;

  static ConcatFromSequence read(const Operands& op) { return {op.integer("axis"), op.flag("new_axis")}; }

  void infer(Infer& c) const {
    const Fact& sequence = c.input(0);
    require(sequence.length != Dim(0), "the sequence is empty");
    c.set_dtype(0, sequence.dtype);
    if (sequence.items) return c.set_shape(0, joined(*sequence.items));

    const Fact item = any_item(sequence);
    if (!item.shape) return;  // always so just before `eval`, which checks the shapes itself
    Shape shape = shape_of_part(item);
    Dim& size = shape[normalize_axis(axis, std::ssize(shape))];
    size = size.has_unknown() ? Dim::unknown() : as_size(size * length_of(sequence));
    c.set_shape(0, std::move(shape));
  }

  Shape shape_of_part(const Fact& item) const {
    if (!item.shape) throw NotKnown{};
    return new_axis ? *stacked(item, 1, axis).shape : *item.shape;
  }

  Shape joined(const std::vector<Fact>& items) const {
    Shape shape = shape_of_part(items.front());
    const int64_t along = normalize_axis(axis, std::ssize(shape));
    for (size_t i = 1; i < items.size(); ++i) {
      Shape part = shape_of_part(items[i]);
      require(part.size() == shape.size(), "{} and {} cannot be joined", items[0].text(), items[i].text());
      const Dim total = shape[along] + part[along];
      shape[along] = part[along] = total;
      shape = unify(shape, part, "apart from the axis, the shapes");
    }
    return shape;
  }

  void eval(Eval& c) const {
    std::vector<Tensor> parts;
    for (const Datum& item : c.datum(0).items()) parts.push_back(item.tensor());
    c.set(0, new_axis ? stack(parts, axis) : concatenate(parts, normalize_axis(axis, parts.front().rank())));
  }
};

constexpr Operator kSequenceOperators[] = {
    define<SequenceEmpty::read>("SequenceEmpty"),     define<SequenceConstruct::read>("SequenceConstruct"),
    define<SequenceInsert::read>("SequenceInsert"),   define<SequenceAt::read>("SequenceAt", OpClass::kExact),
    define<SequenceErase::read>("SequenceErase"),     define<SequenceLength::read>("SequenceLength"),
    define<SplitToSequence::read>("SplitToSequence"), define<ConcatFromSequence::read>("ConcatFromSequence"),
};

}  // namespace

Operators sequence_operators() { return kSequenceOperators; }

}  // namespace nnferry
