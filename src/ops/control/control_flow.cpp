// If, Loop and SequenceMap.
#include <algorithm>

#include "ops/control/iteration.h"

namespace nnferry {
namespace {

// The value of a condition, or nullopt if it is only known at run time.
std::optional<bool> known_truth(const Fact& condition) {
  if (!condition.constant) return std::nullopt;
  require(condition.dtype == DType::kBool && condition.constant->size() == 1,
          "a condition must be a single bool, not {}", condition.text());
  return condition.constant->item<int64_t>() != 0;
}

bool truth_of(const Datum& condition) {
  const Tensor& tensor = condition.tensor();
  if (tensor.dtype() == DType::kBool && tensor.size() == 1) return tensor.bytes().front() != 0;
  return known_truth(Fact::of(tensor)).value();
}

struct If {
  const Graph& then_branch;
  const Graph& else_branch;
  std::optional<bool> condition;

  static If read(const Operands& op) {
    const If result = {op.graph("then_branch"), op.graph("else_branch"), known_truth(op.input(0))};
    require_output_count(result.then_branch, op.output_count());
    require_output_count(result.else_branch, op.output_count());
    return result;
  }

  void infer(Infer& c) const {
    // Both branches are inferred even if the condition is known. Otherwise the values in the branch that is
    // not taken would keep stale facts from an earlier pass.
    std::optional<std::vector<Fact>> if_true = c.infer_subgraph(then_branch, {});
    std::optional<std::vector<Fact>> if_false = c.infer_subgraph(else_branch, {});
    if (condition) (*condition ? if_false : if_true).reset();
    require(if_true || if_false, "no branch that it may take can succeed");
    const std::vector<Fact>& one = if_true ? *if_true : *if_false;
    for (size_t output = 0; output < one.size(); ++output) {
      c.set(output, if_true && if_false ? merge(one[output], (*if_false)[output]) : one[output]);
    }
  }

  void eval(Eval& c) const { c.outputs() = c.run(condition.value() ? then_branch : else_branch, {}); }
};

// The specification says to ignore the body's condition output if the node has no condition input. ONNX
// Runtime and ONNX's reference implementation obey it anyway, and nnferry follows them.
struct Loop {
  static constexpr size_t kFirstCarried = 2;

  Body body;
  std::optional<Dim> limit;
  std::optional<bool> starts;

  static Loop read(const Operands& op) {
    const Graph& graph = op.graph("body");
    const size_t carried = std::max(op.input_count(), kFirstCarried) - kFirstCarried;
    require(graph.inputs().size() >= kFirstCarried + carried, "its body takes {} inputs, but is given {}",
            graph.inputs().size(), kFirstCarried + carried);
    require(op.output_count() >= carried, "it carries {} values, but has {} outputs", carried,
            op.output_count());
    require_output_count(graph, 1 + op.output_count());
    return {{graph, carried, kFirstCarried, 1},
            op.has_input(0) ? std::optional(max(op.dim("M"), 0)) : std::nullopt,
            op.has_input(1) ? known_truth(op.input(1)) : true};
  }

  // The counter and the condition are scalars, unless the body declares them as vectors.
  Ints shape_of_input(size_t position) const {
    const auto& declared = body.graph.inputs()[position].declared.type.shape;
    return declared && declared->size() == 1 ? Ints{1} : Ints{};
  }

  Tensor true_condition() const {
    return Tensor::from_bytes(DType::kBool, shape_of_input(1), {nullptr, "\1"});
  }

  void infer(Infer& c) const {
    std::vector<Fact> inputs = {Fact::tensor(DType::kInt64, shape_of(shape_of_input(0))),
                                Fact::of(true_condition())};
    for (size_t i = 0; i < body.carried_count; ++i) inputs.push_back(c.input(kFirstCarried + i));
    const LoopInvariant invariant(c, body, std::move(inputs));
    const Dim trips = trip_count(invariant);
    const std::vector<Fact> results = invariant.results(trips);
    for (size_t output = 0; output < results.size(); ++output) {
      c.set(output, output < body.carried_count ? results[output] : stacked(results[output], trips, 0));
    }
  }

  Dim trip_count(const LoopInvariant& invariant) const {
    if (starts == false || limit == Dim(0)) return 0;
    if (!starts) return Dim::unknown();
    const auto& outputs = invariant.body_outputs();
    const std::optional<bool> continues = outputs ? known_truth(outputs->front()) : false;
    if (continues == true && limit) return *limit;
    const Dim first_trip = limit ? min(*limit, 1) : 1;
    return continues == false ? first_trip : first_trip + Dim::unknown();
  }

  void eval(Eval& c, Infer& inference) const {
    std::vector<Datum> initial;
    initial.reserve(body.carried_count);
    for (size_t i = 0; i < body.carried_count; ++i) initial.push_back(c.datum(kFirstCarried + i));
    const int64_t most_trips = limit ? limit->constant().value() : INT64_MAX;
    if (most_trips == 0 || !starts.value()) return skip(c, inference, initial);

    LoopState iterations(body, std::move(initial));
    const Tensor condition = true_condition();
    for (int64_t trip = 0; trip < most_trips; ++trip) {
      std::vector<Datum> inputs;
      inputs.reserve(kFirstCarried + body.carried_count);
      inputs.emplace_back(Tensor::of<int64_t>(shape_of_input(0), {trip}));
      inputs.emplace_back(condition);
      if (!truth_of(iterations.step(c, std::move(inputs)).front())) break;
    }
    c.outputs() = std::move(iterations.carried);
    for (const std::vector<Tensor>& slices : iterations.slices) c.outputs().emplace_back(stack(slices, 0));
  }

  void skip(Eval& c, Infer& inference, const std::vector<Datum>& initial) const {
    infer(inference);
    for (size_t output = 0; output < c.output_count(); ++output) {
      const Fact& fact = inference.outputs()[output];
      if (output < body.carried_count) {
        c.set(output, as_kind(fact.kind, initial[output]));
      } else {
        c.set(output, empty_scan_output(fact, stacked(body_output_fact(body.graph, 1 + output), 0, 0)));
      }
    }
  }
};

struct SequenceMap {
  static constexpr int64_t kMaxInferredItems = 16;

  const Graph& body;

  static SequenceMap read(const Operands& op) {
    require_output_count(op.graph("body"), op.output_count());
    return {op.graph("body")};
  }

  static Dim common_length(const Operands& op) {
    Dim length = length_of(op.input(0));
    for (size_t position = 1; position < op.input_count(); ++position) {
      if (op.input(position).kind != Kind::kSequence) continue;
      length = unify(length, length_of(op.input(position)), "the lengths of the sequences");
    }
    return length;
  }

  // Infers the body for the item at `index`, or for an arbitrary item if there is no index.
  std::optional<std::vector<Fact>> infer_body(Infer& c, std::optional<int64_t> index) const {
    std::vector<Fact> inputs;
    for (size_t position = 0; position < c.input_count(); ++position) {
      const Fact& input = c.input(position);
      if (input.kind != Kind::kSequence) {
        inputs.push_back(input);
      } else {
        inputs.push_back(index && input.items ? input.items->at(*index) : any_item(input));
      }
    }
    return c.infer_subgraph(body, inputs);
  }

  void infer(Infer& c) const {
    const NestingGuard nesting;
    const Dim length = common_length(c);
    const int64_t count = length.constant().value_or(0);
    const bool one_by_one = nesting.depth() == 0 && c.input(0).items && count <= kMaxInferredItems;
    std::vector<std::vector<Fact>> items(c.output_count());
    for (int64_t index = 0; one_by_one && index < count; ++index) {
      const std::optional<std::vector<Fact>> results = infer_body(c, index);
      if (!results) break;
      for (size_t output = 0; output < items.size(); ++output) items[output].push_back((*results)[output]);
    }

    // This comes last, so that the body keeps facts that hold for every item.
    const std::optional<std::vector<Fact>> common = infer_body(c, std::nullopt);
    require(common || count == 0, "its body cannot succeed");
    for (size_t output = 0; output < items.size(); ++output) {
      const Fact item = common ? (*common)[output] : Fact{};
      const DType dtype = item.dtype != DType::kUnknown ? item.dtype : body_output_fact(body, output).dtype;
      const bool each_known = count > 0 && std::ssize(items[output]) == count;
      c.set(output, each_known ? sequence_of(dtype, items[output])
                               : sequence_of(Fact::tensor(dtype, item.shape), length));
    }
  }

  void eval(Eval& c, Infer& inference) const {
    const int64_t length = common_length(inference).constant().value();
    if (length == 0) infer(inference);
    for (size_t output = 0; output < c.output_count(); ++output) {
      c.set(output, Datum::sequence(c.output_dtype(output), {}));
    }
    for (int64_t index = 0; index < length; ++index) {
      std::vector<Datum> inputs;
      for (size_t position = 0; position < c.input_count(); ++position) {
        const Datum& input = c.datum(position);
        inputs.push_back(input.kind() == Kind::kSequence ? input.item(index) : input);
      }
      const std::vector<Datum> results = c.run(body, std::move(inputs));
      for (size_t output = 0; output < results.size(); ++output) {
        c.set(output, c.outputs()[output].appended(results[output].tensor()));
      }
    }
  }
};

constexpr Operator kControlFlowOperators[] = {
    define<If::read>("If", {.control_flow = true}),
    define_iterating<Loop>("Loop"),
    define_iterating<SequenceMap>("SequenceMap"),
};

}  // namespace

Operators control_flow_operators() { return kControlFlowOperators; }

}  // namespace nnferry
