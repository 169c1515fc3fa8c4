#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "engine/compile/constants.h"
#include "engine/lowering/decline.h"
#include "ops/core/operands.h"

namespace nnferry::engine {

class StageBuilder;

// What `Lowering::bind` returns: kBound, or a Decline.
struct StepsAdded {};
inline constexpr StepsAdded kBound;
using BindResult = OrDecline<StepsAdded>;
using Bind = std::function<BindResult(StageBuilder&)>;

// How a node, or a group of nodes, runs on optimized kernels. A rule makes it at compile time, and does all
// the work that needs no shapes, such as packing weights.
struct Lowering {
  // The inputs that steps read. All other inputs must be constants, or be known when binding.
  std::vector<const Value*> operands;
  // Adds the steps for the current shapes, which inference has accepted. If no kernel supports them, it
  // declines before it adds anything. Then the next lowering is tried, or the nodes of a group one by one.
  Bind bind;
  // The other nodes that are fused into it, in any order.
  std::vector<const Node*> folded;
  // The outputs that it computes; by default the first of its last node. It is declined if any other output
  // is used.
  std::vector<const Value*> results;
  // If false, only float operands and results reach `bind`. If true, `bind` must check their types.
  bool any_type = false;
  // If false, no empty operand reaches `bind`. An empty result never does.
  bool takes_empty = false;
  // If false, no tensor with a StageBuilder::growing_axis reaches `bind`. If true, `bind` must decline unless
  // its steps are right for every length.
  bool takes_growing = false;
};

// What a rule knows beyond its node.
class Context : public Constants {
 public:
  explicit Context(const Constants& constants, std::unordered_set<const Node*> unclaimed = {})
      : Constants(constants), unclaimed_(std::move(unclaimed)) {}

  // Whether no lowering has claimed the node yet, so that it may be fused. False for null.
  bool is_unclaimed(const Node* node) const { return unclaimed_.contains(node); }
  // The value's sole user, if that is unclaimed.
  const Node* unclaimed_user(const Value* value) const;
  void claim(const Node* node) { unclaimed_.erase(node); }

 private:
  std::unordered_set<const Node*> unclaimed_;
};

// `op` knows only the constant inputs. Asking it for another operand declines the node.
using Lower = OrDecline<Lowering>(const Operands& op, const Context& context);

inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";

struct Rule {
  std::string_view op;  // empty for every node of any domain
  Lower* lower;
  std::string_view domain;
};

struct Family {
  // Tried node by node, in the graph's order. The first lowering that fuses other nodes claims them.
  std::span<const Rule> rules;
  // Tried on the whole graph before any rule, for groups whose nodes the rules would otherwise claim one by
  // one.
  std::span<const Rule> patterns;
};

// The entries of all families.
const std::vector<Rule>& all_rules();
const std::vector<Rule>& all_patterns();

// Declines without a reason if the rule is for another operator.
OrDecline<Lowering> try_rule(const Rule& rule, const Node& node, const Context& context);

// For a NotKnown, which does not say which of the node's inputs it is about.
Decline run_time_parameter(const Node& node, const Constants& constants);

// Runs a rule or the `bind` of a lowering. What it throws becomes a Decline, so that a malformed node gets
// its error from the reference kernel.
template <class Work>
auto declining_on_error(const Node& node, const Constants& constants, const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const NotKnown&) {
    return run_time_parameter(node, constants);
  } catch (const Error& error) {
    return Decline::from(error);
  }
}

// Declines unless the input is a constant float tensor with elements, which `find_floats` then finds.
std::optional<Decline> check_constant_floats(const Value* input, const Constants& constants);

bool reads_only_the_shape(const Node& node);

// `sole_user`, where Shape and Size do not count as users.
const Node* sole_data_user(const Value& value);

}  // namespace nnferry::engine
