#include "mxnet/to_onnx/tensor/sequence.h"

#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/tensor/shaping.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

int64_t read_time_axis(MxNode& n, Term x) {
  require(x.rank() >= 2, "it needs an input with a time and a batch axis, but gets {}", to_string(x.shape()));
  return n.choice("axis", {"0", "1"}, "0") == "1" ? 1 : 0;
}

Term whole_lengths(Term x, Value* lengths, int64_t time_axis) {
  unify(Builder::shape(lengths), {x.dim(1 - time_axis)}, "the shape of its lengths and its batch");
  return Term(x.builder(), lengths).cast(DType::kInt64);
}

Value* sequence_mask(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const int64_t time_axis = read_time_axis(n, x);
  const double value = n.real("value", 0);
  if (!n.flag("use_sequence_length")) return x;
  return chosen({b, within_lengths(b, x, n.input(1), time_axis)}, x, x.like(value));
}

Value* sequence_last(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const int64_t time_axis = read_time_axis(n, x);
  if (!n.flag("use_sequence_length")) return x.gather(time_axis, (x.size(time_axis) - 1).squeeze({0}));
  const Term step = whole_lengths(x, n.input(1), time_axis) - 1;
  const Term row = positions(x.size(1 - time_axis));
  const Term index = time_axis == 0 ? step * x.size(1) + row : row * x.size(1) + step;
  return x.reshape({-1, x.sizes(2, x.rank())}).gather(0, index);
}

Value* sequence_reverse(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  require(read_time_axis(n, x) == 0, "axis is 1; MXNet reverses only along axis 0");
  if (!n.flag("use_sequence_length")) return reversed(x, {0});
  return x.apply("ReverseSequence", {whole_lengths(x, n.input(1), 0)}, {{"time_axis", 0}, {"batch_axis", 1}});
}

Fact expects_lengths(BackwardQuery& node) {
  return node.position == 1 ? Fact::tensor(DType::kUnknown, Shape{Dim::symbol("batch")}) : Fact();
}

// An expected rank of 2 may be that of a consumer that flattens, which would hide the time axis.
Fact expects_sequences(BackwardQuery& node) {
  if (node.position == 1 || node.output.rank() < 3) return expects_lengths(node);
  Fact data = node.output;
  Dim& batch = (*data.shape)[node.attributes.integer("axis", 0) == 1 ? 0 : 1];
  if (!batch.is_constant()) batch = Dim::symbol("batch");
  return data;
}

}  // namespace

Value* within_lengths(Builder& b, Value* x, Value* lengths, int64_t time_axis) {
  const Term data(b, x);
  const Ints feature_axes = iota(data.rank() - 2, 2);
  const Term steps = positions(data.size(time_axis)).unsqueeze(joined({1 - time_axis}, feature_axes));
  return steps < whole_lengths(data, lengths, time_axis).unsqueeze(joined({time_axis}, feature_axes));
}

Translations sequence_translations() {
  return {
      {"SequenceLast", sequence_last, expects_lengths},
      {"SequenceMask", sequence_mask, expects_sequences},
      {"SequenceReverse", sequence_reverse, expects_sequences},
  };
}

}  // namespace nnferry::mxnet
