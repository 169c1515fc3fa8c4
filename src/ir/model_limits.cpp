#include "ir/model_limits.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "ir/function_index.h"

namespace nnferry {
namespace {

// A count of nodes or references, and how deep the deepest one is nested in subgraphs and in calls.
struct Extent {
  int64_t count = 0;
  int subgraphs = 0;
  int calls = 0;

  // Counts stop just past the limit, so that no product overflows.
  Extent within(const Extent& place) const {
    return {std::min(count * place.count, kMaxNodes + 1), subgraphs + place.subgraphs, calls + place.calls};
  }

  void include(const Extent& more) {
    count = std::min(count + more.count, kMaxNodes + 1);
    subgraphs = std::max(subgraphs, more.subgraphs);
    calls = std::max(calls, more.calls);
  }
};

constexpr Extent kHere = {1, 0, 0};
constexpr Extent kInSubgraph = {1, 1, 0};
constexpr Extent kInCall = {1, 0, 1};

// A graph with its calls inlined.
struct Expansion {
  Extent nodes;
  // For each attribute of a function: how often and how deep the body refers to it. A graph that the caller
  // passes for it is copied to each of those places.
  std::map<std::string_view, Extent> references;

  void include(const Expansion& inner, const Extent& place) {
    nodes.include(inner.nodes.within(place));
    for (const auto& [name, uses] : inner.references) references[name].include(uses.within(place));
  }
};

void require_depths(const Extent& extent) {
  require(extent.calls <= kMaxCallDepth, "functions call each other deeper than the limit of {}",
          kMaxCallDepth);
  require(extent.subgraphs <= kMaxGraphDepth,
          "with the functions inlined, subgraphs are nested deeper than the limit of {}", kMaxGraphDepth);
}

// Measures graphs as if their calls were inlined. `path` is the current nesting depth, which bounds the
// recursion.
class Expander {
 public:
  explicit Expander(const Model& model) : functions_(model) {}

  Expansion of_graph(const Graph& graph, const Extent& path) {
    require_depths(path);
    Expansion whole;
    for (const Node& node : graph.nodes()) {
      if (const Function* function = functions_.callee_of(node)) {
        add_call(node, *function, path, whole);
        continue;
      }
      whole.nodes.include(kHere);
      for (const Attribute& attribute : node.attributes()) add_attribute(attribute, kInSubgraph, path, whole);
    }
    require_depths(whole.nodes);
    require(whole.nodes.count <= kMaxNodes,
            "with any functions inlined, the model has more nodes than the limit of {}", kMaxNodes);
    return whole;
  }

  struct Callee {
    Expansion body;
    std::map<std::string_view, Expansion> defaults;  // by the attribute's name
  };

  const Callee& of_function(const Function& function, const Extent& path) {
    if (const auto known = callees_.find(&function); known != callees_.end()) return known->second;
    require(entered_.insert(&function).second,
            "function {} calls itself, directly or through others, which ONNX does not allow",
            quote(function.name));
    Callee callee = {of_graph(*function.body, path)};
    callee.body.nodes.count = std::max<int64_t>(callee.body.nodes.count, 1);  // an empty call is work too
    for (const Attribute& fallback : function.attribute_defaults)
      add_attribute(fallback, kHere, path.within(kInSubgraph), callee.defaults[fallback.name]);
    return callees_[&function] = std::move(callee);
  }

 private:
  void add_attribute(const Attribute& attribute, const Extent& place, const Extent& path, Expansion& whole) {
    if (!attribute.reference.empty()) whole.references[attribute.reference].include(place);
    for (const auto& graph : attribute.graphs) whole.include(of_graph(*graph, path.within(place)), place);
  }

  void add_call(const Node& call, const Function& function, const Extent& path, Expansion& whole) {
    const Callee& callee = of_function(function, path.within(kInCall));
    const auto place_of = [&](std::string_view attribute) {
      const auto uses = callee.body.references.find(attribute);
      return uses != callee.body.references.end() ? uses->second.within(kInCall) : kInSubgraph;
    };
    whole.nodes.include(callee.body.nodes.within(kInCall));
    for (const Attribute& given : call.attributes()) add_attribute(given, place_of(given.name), path, whole);
    for (const auto& [name, fallback] : callee.defaults) {
      const Attribute* given = call.attribute(name);
      const bool may_apply = given == nullptr || !given->reference.empty();
      if (may_apply && fallback.nodes.count > 0) whole.nodes.include(fallback.nodes.within(place_of(name)));
    }
  }

  FunctionIndex functions_;
  std::unordered_set<const Function*> entered_;
  std::unordered_map<const Function*, Callee> callees_;
};

}  // namespace

void require_node_count(int64_t count) {
  require(count <= kMaxNodes, "the graph has more nodes than the limit of {}", kMaxNodes);
}

int64_t inlined_node_count(const Model& model) {
  return Expander(model).of_graph(*model.graph, kHere).nodes.count;
}

void require_within_limits(const Model& model) { inlined_node_count(model); }

std::optional<Problem> exceeded_limit(const Model& model, Functions which) {
  try {
    Expander expander(model);
    expander.of_graph(*model.graph, kHere);
    for (const Function& function : model.functions) {
      if (which == Functions::kAll) expander.of_function(function, kInCall);
    }
    return std::nullopt;
  } catch (const Error& error) {
    return error.at("model").problems().front();
  }
}

}  // namespace nnferry
