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

// How a node, or a group of nodes, runs on tuned kernels. All that does not depend on the shapes of a run is
// done by now.
struct Tuning {
  // The inputs that steps read. All other inputs must be constants, or be known when binding.
  std::vector<const Value*> operands;
  // Adds the steps for the present shapes, which inference has accepted. False, before anything is added, if
  // no kernel takes them. The next tuning is tried then, and the nodes of a group one by one.
  std::function<bool(StageBuilder&)> bind;
  // The other nodes whose work it does, earlier or later ones, in any order.
  std::vector<const Node*> folded;
  // What it gives; by default the first output of its last node. It is dropped if anything else is needed.
  std::vector<const Value*> results;
  // Without this, operands and results are float. With it, `bind` must look at their types.
  bool any_type = false;
  // Without this, every operand has elements. Results always have.
  bool takes_empty = false;
};

// What a tuner knows beyond its node.
class Context : public Constants {
 public:
  explicit Context(const Constants& constants, std::unordered_set<const Node*> free = {})
      : Constants(constants), free_(std::move(free)) {}

  // Whether a tuning may fold the node. Null is not free.
  bool is_free(const Node* node) const { return free_.contains(node); }
  // The value's sole user, if that is free.
  const Node* free_user(const Value* value) const;
  void claim(const Node* node) { free_.erase(node); }

 private:
  std::unordered_set<const Node*> free_;
};

// `op` knows the constant inputs only. To throw NotKnown or an Error is to decline.
using Tuner = std::optional<Tuning>(const Operands& op, const Context& context);

inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";

struct TunerEntry {
  std::string_view op;  // empty for every node of any domain
  Tuner* tuner;
  std::string_view domain;
};

struct Family {
  // Tried node by node, in the graph's order. The first tuning that folds other nodes gets them.
  std::span<const TunerEntry> tuners;
  // Tried on the whole graph before any tuner, for groups that tuners would take apart.
  std::span<const TunerEntry> patterns;
};

// The entries of all families.
const std::vector<TunerEntry>& all_tuners();
const std::vector<TunerEntry>& all_patterns();

// Nothing if the entry is for another operator, or declines.
std::optional<Tuning> try_tuner(const TunerEntry& entry, const Node& node, const Context& context);

bool reads_only_the_shape(const Node& node);

// `sole_user`, where Shape and Size do not count as users.
const Node* sole_data_user(const Value& value);

}  // namespace nnferry::engine
