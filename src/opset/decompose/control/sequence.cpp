// Removes sequences and optionals: a node that reads one is connected to the tensors that were put into it.
// The nodes that built the container become unused and are removed.

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "ir/traversal.h"
#include "ops/control/merge_facts.h"
#include "ops/core/registry.h"
#include "opset/rules.h"
#include "opset/shared/axes.h"
#include "opset/shared/indices.h"
#include "opset/shared/unroll.h"

namespace nnferry::opset {
namespace {

[[noreturn]] void refuse_origin(const Value& container) {
  unsupported("{} cannot become plain tensors, since it comes from {}", quote(container.name()),
              container.producer() != nullptr ? container.producer()->label() : "a graph's input");
}

// Follows a value back through Identity, Optional and OptionalGetElement nodes.
Value* source_container(Value* container) {
  while (const Node* node = container->producer()) {
    const bool hands_on = node->is("Identity") || node->is("Optional") || node->is("OptionalGetElement");
    if (!hands_on || node->input(0) == nullptr) break;
    container = node->input(0);
  }
  return container;
}

bool comes_from(const Value* value, std::string_view op_type) {
  return value->producer() != nullptr && value->producer()->is(op_type);
}

int64_t fixed_length(const Value& sequence) {
  const std::optional<int64_t> length = length_of(sequence.fact).constant();
  if (!length) unsupported("the length of sequence {} must be fixed", quote(sequence.name()));
  return *length;
}

// The position at which a SequenceInsert or SequenceErase acts, counted from the front.
int64_t edited_position(const Node& edit) {
  const bool inserts = edit.is("SequenceInsert");
  const Value* position = edit.input(inserts ? 2 : 1);
  if (position == nullptr) return fixed_length(*edit.input(0)) - (inserts ? 0 : 1);
  if (!position->fact.constant) unsupported("the position of {} must be a constant", edit.label());
  const auto index = position->fact.constant->item<int64_t>();
  return index < 0 ? index + fixed_length(*edit.input(0)) : index;
}

// A SplitToSequence node.
struct Splitting {
  Splitting(Rewrite& r, Node& node) : x(r.term(node.input(0))) {
    const Rewrite split(r.model(), node, nullptr, r.target());
    axis = split.integer("axis");
    keeps_axis = split.flag("keepdims");
    if (node.input(1) != nullptr) lengths = r.term(node.input(1)).cast(DType::kInt64);
  }

  Term part(int64_t index) const {
    if (!lengths && !keeps_axis) return x.gather(axis, x.builder().integer(index));
    if (!lengths) return x.slice(axis, index, index + 1);
    if (lengths->rank() == 0) {
      const Term chunk = lengths->unsqueeze({0});
      const Term start = chunk * index;
      return x.slice(axis, start, start + chunk);
    }
    const Term end = lengths->slice(0, 0, index + 1).reduce("ReduceSum", {0});
    return x.slice(axis, end - lengths->slice(0, index, index + 1), end);
  }

  Term count() const {
    if (lengths && lengths->rank() > 0) return length_of(*lengths, 0);
    const Term size = length_of(x, axis);
    return lengths ? (size + (*lengths - 1)) / *lengths : size;
  }

  Term x;
  int64_t axis;
  bool keeps_axis;
  std::optional<Term> lengths;  // one length for all parts, or one for each
};

// Each reader of a SequenceMap's result gets its own copy of the body, so the body must be deterministic.
void require_repeatable(const Node& map) {
  for_each_node(*map.subgraphs().at(0), [&](const Node& node) {
    const Operator* op = find_operator(node.schema);
    const bool never_trains = node.is("Dropout") && node.input(2) == nullptr;
    if (op != nullptr && op->traits.random && !never_trains)
      unsupported("{} draws random numbers", map.label());
  });
}

class SequenceTracer {
 public:
  explicit SequenceTracer(Rewrite& r) : r_(r) {}

  // `index` counts from the start.
  Term item(Value* sequence, int64_t index, int depth = 0) {
    for (sequence = source_container(sequence); sequence->producer() != nullptr;) {
      Node& node = *sequence->producer();
      if (node.is("SequenceConstruct") && node.input(index) != nullptr) return r_.term(node.input(index));
      if (node.is("SplitToSequence")) return Splitting(r_, node).part(index);
      if (node.is("SequenceMap")) {
        const auto output = std::ranges::find(node.outputs(), sequence) - node.outputs().begin();
        return r_.term(mapped(node, index, depth + 1)[output]);
      }
      if (node.is("SequenceInsert")) {
        if (index == edited_position(node)) return r_.term(node.input(1));
        if (index > edited_position(node)) --index;
      } else if (node.is("SequenceErase")) {
        if (index >= edited_position(node)) ++index;
      } else {
        break;
      }
      sequence = source_container(node.input(0));
    }
    refuse_origin(*sequence);
  }

  std::vector<Term> items(Value* sequence) {
    const int64_t length = fixed_length(*sequence);
    require(length > 0, "the sequence is empty");
    require_few_steps(length);
    std::vector<Term> all;
    for (int64_t index = 0; index < length; ++index) all.push_back(item(sequence, index));
    return all;
  }

 private:
  const Values& mapped(const Node& map, int64_t index, int depth) {
    if (depth > kMaxGraphDepth)
      unsupported("more than {} SequenceMap nodes follow each other", kMaxGraphDepth);
    Values& results = mapped_[{&map, index}];
    if (!results.empty()) return results;
    require_repeatable(map);
    Values arguments;
    for (Value* input : map.inputs())
      arguments.push_back(input->fact.kind == Kind::kSequence ? item(input, index, depth) : input);
    return results = inlined(r_, map, "body", arguments);
  }

  Rewrite& r_;
  std::map<std::pair<const Node*, int64_t>, Values> mapped_;
};

Values sequence_at(Rewrite& r) {
  Value* sequence = source_container(r.input(0));
  if (comes_from(sequence, "SplitToSequence") && sequence->producer()->input(1) == nullptr) {
    const Splitting split(r, *sequence->producer());
    const Term position = r.input(1).reshape(split.keeps_axis ? std::vector<Size>{1} : std::vector<Size>{});
    return {split.x.gather(split.axis, position)};
  }
  if (r.is_known("position")) {
    const int64_t position = r.integer("position");
    return {SequenceTracer(r).item(sequence, position < 0 ? position + fixed_length(*sequence) : position)};
  }
  const std::vector<Term> items = SequenceTracer(r).items(sequence);
  if (!std::ranges::all_of(items, [&](const Term& item) { return item.shape() == items.front().shape(); }))
    unsupported("'position' must be a constant where the items may differ in shape");
  return {stack(items, 0).gather(0, r.input(1).reshape({}))};
}

Values sequence_length(Rewrite& r) {
  int64_t added = 0;
  Value* sequence = source_container(r.input(0));
  while (!comes_from(sequence, "SplitToSequence")) {
    if (comes_from(sequence, "SequenceInsert")) {
      ++added;
    } else if (comes_from(sequence, "SequenceErase")) {
      --added;
    } else if (!comes_from(sequence, "SequenceMap")) {
      refuse_origin(*sequence);
    }
    sequence = source_container(sequence->producer()->input(0));
  }
  const Term count = Splitting(r, *sequence->producer()).count();
  return {added == 0 ? count : count + added};
}

Values concat_from_sequence(Rewrite& r) {
  Value* sequence = source_container(r.input(0));
  const int64_t axis = r.integer("axis");
  if (comes_from(sequence, "SplitToSequence") && r.flag("new_axis")) {
    const Splitting split(r, *sequence->producer());
    if (!split.lengths && !split.keeps_axis) return {move_axis(split.x, split.axis, axis)};
  }
  const std::vector<Term> items = SequenceTracer(r).items(sequence);
  return {r.flag("new_axis") ? stack(items, axis) : concat(items, axis)};
}

Values arguments_at(Builder& b, const Node& map, Value* index) {
  Values arguments;
  for (Value* input : map.inputs()) {
    if (input->fact.kind == Kind::kUnknown)
      unsupported("whether {} is a sequence is not known", quote(input->name()));
    arguments.push_back(input->fact.kind == Kind::kSequence ? b.op("SequenceAt", {input, index}) : input);
  }
  return arguments;
}

Values map_each_item(Rewrite& r, int64_t length) {
  std::vector<Values> items(r.node().outputs().size());
  for (int64_t index = 0; index < length; ++index) {
    const Values results = inlined(r, r.node(), "body", arguments_at(r, r.node(), index_constant(r, index)));
    for (size_t output = 0; output < items.size(); ++output) items[output].push_back(results[output]);
  }
  Values sequences;
  for (const Values& parts : items) sequences.push_back(r.op("SequenceConstruct", parts));
  return sequences;
}

Values map_in_loop(Rewrite& r) {
  const Graph& body = *r.node().subgraphs().at(0);
  Values inputs = {r.op("SequenceLength", {r.input(0)}), r.scalar(1, DType::kBool)};
  for (const Port& port : body.outputs())
    inputs.push_back(r.op("SequenceEmpty", {}, {{"dtype", static_cast<int>(Builder::dtype(port.value))}}));
  const auto step = r.subgraph("body", [&](Builder& b) {
    Value* index = b.input("index", Fact::tensor(DType::kInt64, Shape{}));
    Values outputs = {b.input("goes_on", Fact::tensor(DType::kBool, Shape{}))};
    for (Value* result : b.inline_graph(body, arguments_at(b, r.node(), index))) {
      Value* so_far = b.input("items", sequence_of(Fact::tensor(result->fact.dtype), Dim::unknown()));
      outputs.push_back(b.op("SequenceInsert", {so_far, result}));
    }
    return outputs;
  });
  return r.op_with_outputs(body.outputs().size(), "Loop", inputs, {{"body", step}});
}

Values sequence_map(Rewrite& r) {
  if (r.node().subgraphs().empty()) unsupported("'body' is set by the function's caller");
  const int64_t length = length_of(r.input(0).fact()).constant().value_or(0);
  return length > 0 && length <= kMaxUnrolledSteps ? map_each_item(r, length) : map_in_loop(r);
}

Values optional_get_element(Rewrite& r) {
  Value* content = source_container(r.input(0));
  if (content->fact.kind != Kind::kTensor && content->fact.kind != Kind::kSequence) refuse_origin(*content);
  return {content};
}

constexpr Decomposition kSequenceDecompositions[] = {
    {"ConcatFromSequence", concat_from_sequence},
    {"OptionalGetElement", optional_get_element},
    {"SequenceAt", sequence_at},
    {"SequenceLength", sequence_length},
    {"SequenceMap", sequence_map},
};

}  // namespace

Decompositions sequence_decompositions() { return kSequenceDecompositions; }

}  // namespace nnferry::opset
