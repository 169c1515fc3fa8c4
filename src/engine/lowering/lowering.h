#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "engine/compile/constants.h"
#include "ops/core/operands.h"

namespace nnferry::engine {

class StageBuilder;

using Bind = std::function<bool(StageBuilder&)>;

// How a node, or a group of nodes, runs on fast kernels. All that does not depend on the shapes of a run is
// done by now.
struct Lowering {
  // The inputs that steps read. All other inputs must be constants, or be known when binding.
  std::vector<const Value*> operands;
  // Adds the steps for the present shapes, which inference has accepted. False, before anything is added, if
  // no kernel takes them. The next lowering is tried then, and the nodes of a group one by one.
  Bind bind;
  // The other nodes whose work it does, earlier or later ones, in any order.
  std::vector<const Node*> folded;
  // What it gives; by default the first output of its last node. It is dropped if anything else is needed.
  std::vector<const Value*> results;
  // Without this, operands and results are float. With it, `bind` must look at their types.
  bool any_type = false;
  // Without this, every operand has elements. Results always have.
  bool takes_empty = false;
};

// What a rule knows beyond its node.
class Context : public Constants {
 public:
  explicit Context(const Constants& constants, std::unordered_set<const Node*> free = {})
      : Constants(constants), free_(std::move(free)) {}

  // Whether a lowering may fold the node. Null is not free.
  bool is_free(const Node* node) const { return free_.contains(node); }
  // The value's sole user, if that is free.
  const Node* free_user(const Value* value) const;
  void claim(const Node* node) { free_.erase(node); }

 private:
  std::unordered_set<const Node*> free_;
};

// `op` knows the constant inputs only. To throw NotKnown or an Error is to decline.
using Lower = std::optional<Lowering>(const Operands& op, const Context& context);

inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";

struct Rule {
  std::string_view op;  // empty for every node of any domain
  Lower* lower;
  std::string_view domain;
};

struct Family {
  // Tried node by node, in the graph's order. The first lowering that folds other nodes gets them.
  std::span<const Rule> rules;
  // Tried on the whole graph before any rule, for groups that rules would take apart.
  std::span<const Rule> patterns;
};

// The entries of all families.
const std::vector<Rule>& all_rules();
const std::vector<Rule>& all_patterns();

// Nothing if the entry is for another operator, or declines.
std::optional<Lowering> try_rule(const Rule& entry, const Node& node, const Context& context);

bool reads_only_the_shape(const Node& node);

// `sole_user`, where Shape and Size do not count as users.
const Node* sole_data_user(const Value& value);

}  // namespace nnferry::engine
