// Losses that are the output of a graph, and so need their labels at inference too.

#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/translation.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

// The logarithm of 0, kept finite so that differences are not NaN.
constexpr double kImpossible = -1e30;

Term elements_at(Term x, int64_t axis, Term indices) {
  return x.apply("GatherElements", {indices}, {{"axis", axis}});
}

Value* softmax_cross_entropy(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  require_rank(x, 2);
  require_rank(n.input(1), 1);
  const Term labels = Term(b, n.input(1)).cast(DType::kInt64).unsqueeze({1});
  const Term chance = binary("Max", elements_at(x.apply("Softmax"), 1, labels), 1e-8);
  return -chance.apply("Log").reduce("ReduceSum", {0}, false);
}

Term log_sum(Term a, Term b) {
  const Term larger = binary("Max", a, b);
  return larger + ((binary("Min", a, b) - larger).apply("Exp") + 1).apply("Log");
}

// Adds a column to a matrix.
Term with_first(Term x, double value) {
  return x.apply("Pad", {x.builder().ints({0, 1, 0, 0}), x.like(value)});
}
Term with_last(Term x, double value) {
  return x.apply("Pad", {x.builder().ints({0, 0, 0, 1}), x.like(value)});
}
Term without_last(Term x) { return x.slice(1, 0, -1); }

// One time step of the CTC forward algorithm. The states are the log-probabilities of being at each blank and
// at each label.
Values ctc_step(Builder& body, Value* outer_skip_cost) {
  const Fact matrix = Fact::tensor(DType::kFloat, unknown_shape(2));
  const Term in_gap(body, body.input("in_gap", matrix));
  const Term at_label(body, body.input("at_label", matrix));
  const Term blank_score(body, body.input("blank_score", matrix));
  const Term label_score(body, body.input("label_score", matrix));
  const Term at_previous = with_first(at_label, kImpossible);
  const Term skipping = without_last(at_previous) + Term(body, outer_skip_cost);
  const Term arriving = log_sum(without_last(in_gap), skipping);
  return {log_sum(in_gap, at_previous) + blank_score, log_sum(at_label, arriving) + label_score};
}

Term lengths_in(Builder& b, Value* vector) { return Term(b, vector).cast(DType::kInt64).unsqueeze({1}); }

Term length_before_padding(Term labels, double padding) {
  const Term is_end = with_last(equals(labels, padding).cast(DType::kFloat), 1);
  return is_end.apply("ArgMax", {}, {{"axis", 1}});
}

NodeOutputs ctc_loss(Builder& b, MxNode& n) {
  require_rank(n.input(0), 3);
  require_rank(n.input(1), 2);
  const Term scores = Term(b, n.input(0)).apply("LogSoftmax");  // time, batch, alphabet
  const Term padded = Term(b, n.input(1)).cast(DType::kInt64);
  const bool blank_is_first = n.choice("blank_label", {"first", "last"}, "first") == "first";
  const bool has_data_lengths = n.flag("use_data_lengths");
  const Term lengths = n.flag("use_label_lengths") ? lengths_in(b, n.input(has_data_lengths ? 3 : 2))
                                                   : length_before_padding(padded, blank_is_first ? 0 : -1);
  const Term labels = padded * (indices_along(padded, 1) < lengths).cast(DType::kInt64);

  Term blank_scores = scores.gather(2, b.ints({blank_is_first ? 0 : -1}));
  Term label_scores = elements_at(scores, 2, labels.apply("Expand", {size_list(b, {scores.size(0), 1, 1})}));
  if (has_data_lengths) {
    // Past its end, a sequence emits the blank with probability 1.
    const Term is_live = indices_along(scores, 0).unsqueeze({1, 2}) < lengths_in(b, n.input(2));
    blank_scores = where(is_live, blank_scores, scores.like(0));
    label_scores = where(is_live, label_scores, scores.like(kImpossible));
  }

  // Two equal labels in a row need a blank between them.
  const Term ids = labels.cast(DType::kFloat);
  const Term skip_cost = equals(ids, without_last(with_first(ids, -1))).cast(DType::kFloat) * kImpossible;
  const Term nowhere = ids * 0 + kImpossible;
  const auto step = b.subgraph("ctc_step", [&](Builder& body) { return ctc_step(body, skip_cost); });
  const Values end =
      b.op_with_outputs(2, "Scan", {with_first(nowhere, 0), nowhere, blank_scores, label_scores},
                        {{"body", step}, {"num_scan_inputs", 2}});
  const Term finished = log_sum({b, end[0]}, with_first({b, end[1]}, kImpossible));
  const Term chance = elements_at(finished, 1, lengths).squeeze({1});
  // If the labels do not fit into the time steps, MXNet gives a loss of 0.
  const Term loss = -chance;
  return {where(chance < kImpossible / 2, scores.like(0), loss), "output0"};
}

}  // namespace

Translations loss_translations() {
  return {{"CTCLoss", ctc_loss}, {"softmax_cross_entropy", softmax_cross_entropy}};
}

}  // namespace nnferry::mxnet
