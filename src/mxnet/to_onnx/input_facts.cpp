#include "mxnet/to_onnx/input_facts.h"

#include <algorithm>

#include "base/options.h"
#include "base/text.h"
#include "mxnet/files/params.h"

namespace nnferry::mxnet {
namespace {

// Fills in what `known` lacks from `other`. Contradictions are not checked here; they surface during
// translation.
void fill_in(Fact& known, const Fact& other) {
  if (known.dtype == DType::kUnknown) known.dtype = other.dtype;
  if (!known.shape) known.shape = other.shape;
  if (!known.shape || known.rank() != other.rank()) return;
  for (size_t axis = 0; axis < known.shape->size(); ++axis) {
    Dim& size = (*known.shape)[axis];
    const Dim& offer = (*other.shape)[axis];
    if (!size.is_constant() && !offer.has_unknown()) size = offer;
  }
}

Fact expected_by(const LiveNode& entry, const Symbol& symbol, const Weights& weights, const Fact& output,
                 size_t position) {
  const SymbolNode& node = symbol.nodes[entry.index];
  BackwardQuery backwards = {.attributes = AttributeReader(node), .output = output, .position = position};
  if (node.inputs.size() > 1 && symbol.nodes[node.inputs[1].node].is_variable()) {
    if (const Tensor* weight = weights.find(symbol.nodes[node.inputs[1].node].name)) {
      backwards.weight = Fact::of(*weight);
    }
  }
  try {
    return entry.translation->expects(backwards);
  } catch (const Error&) {
    // Backward inference is partly a guess, so its errors are ignored. A real error surfaces during
    // translation.
    return {};
  }
}

// If consumers disagree on the rank, the higher one wins, because the lower usually comes from a consumer
// that flattens. The exception is a consumer that expects sequence lengths, one per sample.
bool has_surer_rank(const Fact& offer, const Fact& known) {
  const auto is_lengths = [](const Fact& fact) {
    return fact.rank() == 1 && fact.shape->front() == Dim::symbol("batch");
  };
  return !is_lengths(known) && (is_lengths(offer) ? known.rank() != 1 : offer.rank() > known.rank());
}

// What the consumers of each node expect of its first output.
std::vector<Fact> infer_backwards(const LiveGraph& live, const Weights& weights) {
  std::vector<Fact> expected(live.symbol.nodes.size());
  for (auto entry = live.operators.rbegin(); entry != live.operators.rend(); ++entry) {
    const std::vector<Edge>& inputs = live.symbol.nodes[entry->index].inputs;
    for (size_t position = 0; position < inputs.size(); ++position) {
      if (entry->roles[position] != Role::kData || inputs[position].output != 0) continue;
      const Fact data = expected_by(*entry, live.symbol, weights, expected[entry->index], position);
      Fact& source = expected[inputs[position].node];
      if (has_surer_rank(data, source)) source.shape.reset();
      fill_in(source, data);
    }
  }
  return expected;
}

// In `__shape__` an unknown size is 0, or -1 with NumPy's shapes.
Fact annotated(const SymbolNode& variable) {
  AttributeReader attributes(variable);
  Fact fact;
  try {
    if (const int64_t flag = attributes.integer("__dtype__", -1); flag != -1)
      fact.dtype = dtype_from_flag(flag);
    const Ints sizes = attributes.tuple("__shape__");
    require(std::ssize(sizes) <= kMaxRank, "its __shape__ has rank {}", sizes.size());
    if (!sizes.empty()) fact.shape.emplace();
    for (const int64_t size : sizes) fact.shape->push_back(size > 0 ? Dim(size) : Dim::unknown());
  } catch (const Error& error) {
    throw error.at(variable.place());
  }
  return fact;
}

// A `__shape__` with all sizes given only records what training used. Its batch size becomes dynamic unless
// the consumers fix it. So do its other sizes, if the graph has no FullyConnected or reshape that could
// depend on them.
Fact without_training_sizes(Fact annotation, const Fact& expected, const LiveGraph& live) {
  if (!annotation.shape || annotation.rank() != expected.rank() ||
      !std::ranges::all_of(*annotation.shape, &Dim::is_constant) ||
      std::ranges::none_of(*expected.shape, &Dim::is_constant)) {
    return annotation;
  }
  const bool ties_sizes = std::ranges::any_of(live.operators, [&](const LiveNode& entry) {
    const std::string& op = live.symbol.nodes[entry.index].op;
    return op == "FullyConnected" || lowercase(op).find("reshape") != std::string::npos;
  });
  for (size_t axis = 0; axis < (ties_sizes ? 1 : annotation.shape->size()); ++axis) {
    if (!(*expected.shape)[axis].is_constant()) (*annotation.shape)[axis] = Dim::unknown();
  }
  return annotation;
}

std::string free_size_name(const Shape& shape, size_t axis) {
  if (axis == 1 && shape.size() > 2 && !shape.back().is_constant()) return "channels";
  if (shape.size() == 3 && shape.back().is_constant()) return "length";
  // The spatial axes are the last ones, or those before fixed channels.
  const size_t from_end = shape.size() - axis - (shape.back().is_constant() ? 2 : 1);
  constexpr const char* kSpatial[] = {"width", "height", "depth"};
  return shape.size() > 2 && from_end < std::size(kSpatial) ? kSpatial[from_end]
                                                            : fmt::format("size{}", axis);
}

// Names the dynamic sizes. All inputs share "batch"; other names get the input's `suffix`. The batch is the
// first axis unless a consumer says otherwise.
Shape with_free_sizes_named(const Shape& shape, const std::string& suffix) {
  const auto stated = std::ranges::find(shape, Dim::symbol("batch"));
  const size_t batch_axis = stated == shape.end() ? 0 : stated - shape.begin();
  Shape named = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis].is_constant()) continue;
    named[axis] = Dim::symbol(axis == batch_axis ? "batch" : free_size_name(shape, axis) + suffix);
  }
  return named;
}

}  // namespace

std::vector<Fact> input_facts(const LiveGraph& live, const Weights& weights,
                              std::span<const InputChoice> inputs, const Signature& signature) {
  const std::vector<Fact> expected = infer_backwards(live, weights);
  std::multimap<std::string, size_t> variables;
  for (const size_t index : live.variables) variables.emplace(live.symbol.nodes[index].name, index);

  std::vector<Fact> facts;
  std::vector<Problem> problems;
  for (const InputChoice& input : inputs) {
    Fact fact = Fact::tensor(input.dtype.value_or(DType::kUnknown));
    const auto saved = std::ranges::find(signature.inputs, input.name, &InputChoice::name);
    if (saved != signature.inputs.end()) fact.shape = saved->shape;
    for (auto [entry, end] = variables.equal_range(input.name); entry != end; ++entry) {
      fill_in(fact, without_training_sizes(annotated(live.symbol.nodes[entry->second]),
                                           expected[entry->second], live));
      fill_in(fact, expected[entry->second]);
    }
    if (fact.dtype == DType::kUnknown) fact.dtype = DType::kFloat;

    if (input.shape) {
      require((live.symbol.numpy_shapes || !input.shape->empty()) &&
                  std::ranges::count(*input.shape, Dim(0)) == 0,
              "{} gives {} the shape {}; give sizes of at least 1, or a name such as 'batch' for a free one",
              Option::kShape, quote(input.name), to_string(*input.shape));
      fact.shape = input.shape;
    } else if (fact.shape) {
      fact.shape = with_free_sizes_named(*fact.shape, inputs.size() > 1 ? std::to_string(facts.size()) : "");
    } else {
      problems.push_back(
          {"input " + quote(input.name), "neither the graph nor the weights tell its shape",
           Remedy("give it with " + spell({Option::kShape, input.name + "=DIMS"}), {{Option::kShape}})});
    }
    facts.push_back(fact);
  }
  if (!problems.empty()) throw Error(ErrorKind::kBadInput, std::move(problems));
  return facts;
}

}  // namespace nnferry::mxnet
