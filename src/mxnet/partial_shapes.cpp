#include "mxnet/partial_shapes.h"

#include <algorithm>
#include <compare>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/tensors/sizes.h"
#include "base/text.h"
#include "mxnet/attributes.h"
#include "mxnet/filler_dependents.h"

namespace nnferry::mxnet {
namespace {

constexpr std::string_view kFillers[] = {"_full", "_npi_ones", "_npi_zeros", "_ones", "_zeros"};
// Operators whose inputs and output all have one shape, besides the elemwise_ and _scalar ones.
constexpr std::string_view kAllOfOneShape[] = {
    "Activation", "BlockGrad", "Cast", "Dropout", "_copy",      "_maximum",  "_minimum", "abs",
    "add_n",      "amp_cast",  "clip", "exp",     "negative",   "ones_like", "relu",     "sigmoid",
    "softmax",    "softsign",  "sqrt", "square",  "zeros_like", "tanh"};
constexpr std::string_view kShapedLikeFirstInput[] = {"BatchNorm", "InstanceNorm", "LayerNorm", "LeakyReLU"};
constexpr std::string_view kKeepingTheBatch[] = {"Convolution", "Deconvolution",  "Embedding",
                                                 "Flatten",     "FullyConnected", "Pooling"};

template <size_t N>
bool is_among(std::string_view op, const std::string_view (&ops)[N]) {
  return std::ranges::count(ops, op) > 0;
}

// One axis of one output of a node.
struct TensorAxis {
  size_t node;
  size_t output;
  int64_t axis;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied comparison with 0 for a pointer
  auto operator<=>(const TensorAxis&) const = default;
};

using TensorAxes = std::vector<TensorAxis>;

// The axes of a node's inputs and outputs that must have the same size as `axis` of its first input.
TensorAxes axes_of_equal_size(const SymbolNode& node, size_t index, int64_t axis, int64_t rank) {
  AttributeReader attributes(node);
  TensorAxes linked_axes;
  const auto add_inputs = [&](size_t first, size_t last) {
    for (size_t position = first; position < std::min(last, node.inputs.size()); ++position)
      linked_axes.push_back({node.inputs[position].node, node.inputs[position].output, axis});
  };
  const auto read_axis = [&](std::string_view name, int64_t fallback) {
    const int64_t written = attributes.integer(name, fallback);
    return written < 0 ? written + rank : written;
  };
  const std::string& op = node.op;
  const size_t all = node.inputs.size();
  int64_t output_axis = axis;
  int64_t output_count = 1;

  if (op.starts_with("elemwise_") || op.ends_with("_scalar") || is_among(op, kAllOfOneShape)) {
    add_inputs(0, all);
  } else if (is_among(op, kShapedLikeFirstInput) || (axis == 0 && is_among(op, kKeepingTheBatch))) {
    add_inputs(0, 1);
  } else if (op == "where") {
    add_inputs(axis == 0 ? 0 : 1, all);
  } else if (op == "Concat" && axis != read_axis("dim", 1)) {
    add_inputs(0, all);
  } else if (op == "slice_axis" && axis != read_axis("axis", 0)) {
    add_inputs(0, 1);
  } else if (op == "stack" || op == "expand_dims") {
    add_inputs(0, all);
    if (axis >= read_axis("axis", 0) + (attributes.integer("axis", 0) < 0 ? 1 : 0)) ++output_axis;
  } else if (op == "SliceChannel" && axis != read_axis("axis", 1)) {
    add_inputs(0, 1);
    if (attributes.flag("squeeze_axis") && axis > read_axis("axis", 1)) --output_axis;
    output_count = std::min<int64_t>(attributes.integer("num_outputs"), 1 << 16);
  } else if (op == "RNN" && axis == 1) {
    add_inputs(0, 1);
    add_inputs(2, attributes.text("mode") == "lstm" ? 4 : 3);
  } else {
    return {};
  }
  for (int64_t output = 0; output < output_count; ++output)
    linked_axes.push_back({index, static_cast<size_t>(output), output_axis});
  return linked_axes;
}

class SizeLinker {
 public:
  explicit SizeLinker(Symbol& symbol) : nodes_(symbol.nodes), users_(nodes_.size()) {
    for (size_t index = 0; index < nodes_.size(); ++index) {
      for (const Edge& edge : nodes_[index].inputs) users_[edge.node][edge.output].push_back(index);
    }
  }

  void link(size_t filler, const Ints& unknown_axes, int64_t rank) {
    dependents_.start(filler);
    TensorAxes sources;
    for (const int64_t axis : unknown_axes) {
      const std::optional<TensorAxis> source = nearest_source({filler, 0, axis}, rank);
      if (!source) return;
      sources.push_back(*source);
    }
    Ints axes;
    for (const TensorAxis& source : sources) {
      nodes_[filler].inputs.push_back({source.node, source.output});
      users_[source.node][source.output].push_back(filler);
      dependents_.note_link(source.node, filler);
      axes.push_back(source.axis);
    }
    nodes_[filler].attributes[std::string(kSizeAxes)] = to_string(axes);
  }

 private:
  // An axis with the rank of its tensor, which is needed to resolve negative axis attributes.
  using Visit = std::pair<TensorAxis, int64_t>;

  // The axes that node `index` forces to have the same size as the visited one.
  std::vector<Visit> neighbours(const Visit& visit, size_t index) const {
    const auto& [visited, rank] = visit;
    const SymbolNode& node = nodes_[index];
    const bool squeezes = node.op == "SliceChannel" && AttributeReader(node).flag("squeeze_axis");
    const int64_t added_axes = node.op == "stack" || node.op == "expand_dims" ? 1 : squeezes ? -1 : 0;
    const int64_t input_rank = index == visited.node ? rank - added_axes : rank;
    // Stops the search where a tensor is linked to its own expand_dims, which would add an axis in every
    // round.
    if (input_rank > kMaxRank) return {};
    for (int64_t axis = 0; axis < input_rank; ++axis) {
      const TensorAxes linked = axes_of_equal_size(node, index, axis, input_rank);
      if (std::ranges::count(linked, visited) == 0) continue;
      std::vector<Visit> found;
      for (const TensorAxis& other : linked)
        found.emplace_back(other, other.node == index ? input_rank + added_axes : input_rank);
      return found;
    }
    return {};
  }

  // A node of many inputs, such as add_n, and their axis. Searching through it for each of them would be
  // slow.
  using Crossing = std::pair<size_t, int64_t>;
  static constexpr size_t kFewInputs = 8;

  TensorAxis remember(const std::vector<Crossing>& crossed, TensorAxis source) {
    for (const Crossing& crossing : crossed) sources_[crossing] = source;
    return source;
  }

  std::optional<TensorAxis> nearest_source(const TensorAxis& start, int64_t rank) {
    std::set<TensorAxis> seen = {start};
    std::set<std::pair<size_t, TensorAxis>>
        followed;  // a node links all its axes at once, so one visit suffices
    std::vector<Crossing> crossed;
    std::vector<Visit> queue = {{start, rank}};
    for (size_t next = 0; next < queue.size(); ++next) {
      const Visit visit = queue[next];
      const size_t producer = visit.first.node;
      if (!is_among(nodes_[producer].op, kFillers) && !dependents_.contains(producer))
        return remember(crossed, visit.first);
      const auto users = users_[producer].find(visit.first.output);
      std::vector<size_t> around = users != users_[producer].end() ? users->second : std::vector<size_t>{};
      around.push_back(producer);
      for (const size_t index : around) {
        if (followed.contains({index, visit.first})) continue;
        const Crossing crossing = {index, visit.first.axis};
        const bool is_join = index != producer && nodes_[index].inputs.size() > kFewInputs;
        const auto known = is_join ? sources_.find(crossing) : sources_.end();
        if (known != sources_.end() && !dependents_.contains(known->second.node))
          return remember(crossed, known->second);
        const std::vector<Visit> linked = neighbours(visit, index);
        if (is_join && !linked.empty()) crossed.push_back(crossing);
        for (const Visit& other : linked) {
          followed.emplace(index, other.first);
          if (seen.insert(other.first).second) queue.push_back(other);
        }
      }
    }
    return std::nullopt;
  }

  std::vector<SymbolNode>& nodes_;
  NodeUsers users_;
  FillerDependents dependents_{users_};
  std::map<Crossing, TensorAxis> sources_;
};

// A topological order in which the variables keep their relative order.
std::vector<size_t> dependency_order(const std::vector<SymbolNode>& nodes) {
  std::vector<size_t> order;
  std::vector<bool> is_placed(nodes.size());
  std::vector<size_t> inputs_placed(nodes.size());
  const auto place = [&](size_t index) {
    if (!is_placed[index]) order.push_back(index);
    is_placed[index] = true;
  };
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (nodes[index].is_variable()) place(index);
  }
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (std::vector<size_t> path = {index}; !path.empty();) {
      const std::vector<Edge>& inputs = nodes[path.back()].inputs;
      size_t& next = inputs_placed[path.back()];
      while (next < inputs.size() && is_placed[inputs[next].node]) ++next;
      if (next < inputs.size()) {
        path.push_back(inputs[next].node);
      } else {
        place(path.back());
        path.pop_back();
      }
    }
  }
  return order;
}

void sort_nodes(Symbol& symbol) {
  std::vector<size_t> new_index(symbol.nodes.size());
  std::vector<SymbolNode> sorted;
  for (const size_t index : dependency_order(symbol.nodes)) {
    new_index[index] = sorted.size();
    sorted.push_back(std::move(symbol.nodes[index]));
  }
  symbol.nodes = std::move(sorted);
  for (SymbolNode& node : symbol.nodes) {
    for (Edge& edge : node.inputs) edge.node = new_index[edge.node];
  }
  for (Edge& head : symbol.heads) head.node = new_index[head.node];
}

}  // namespace

void link_unknown_sizes(Symbol& symbol) {
  std::optional<SizeLinker> linker;
  for (size_t index = 0; index < symbol.nodes.size(); ++index) {
    const SymbolNode& node = symbol.nodes[index];
    if (!is_among(node.op, kFillers) || !node.inputs.empty()) continue;
    try {
      const Ints sizes = AttributeReader(node).tuple("shape");
      Ints unknown_axes = iota(std::ssize(sizes));
      std::erase_if(unknown_axes, [&](int64_t axis) { return !is_unknown_size(sizes[axis], node, symbol); });
      if (unknown_axes.empty()) continue;
      if (!linker) linker.emplace(symbol);
      linker->link(index, unknown_axes, std::ssize(sizes));
    } catch (const Error& error) {
      throw error.at(node.place());
    }
  }
  if (linker) sort_nodes(symbol);
}

bool is_unknown_size(int64_t size, const SymbolNode& node, const Symbol& symbol) {
  return size == -1 || (size == 0 && !symbol.numpy_shapes && !node.op.starts_with("_np"));
}

}  // namespace nnferry::mxnet
