#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/model.h"
#include "symbolic/equalities.h"

namespace nnferry {

// The dynamic sizes of a model's inputs. Each axis has its own symbol, whatever its name. Two axes of one
// name are merged once a node that always runs requires them to be equal.
class InputSizes {
 public:
  explicit InputSizes(const Graph& graph);

  // What holds for the input at that position, as far as is known by now.
  const Fact& fact(size_t position) const { return facts_[position]; }

  // Whether the node runs in every run, so that the size equalities it requires hold, and any of them could
  // be useful.
  bool learns_from(const Node& node) const { return always_run_.contains(&node); }
  void learn(const EqualityLog& log);
  // Whether a fact has changed since the last call.
  bool take_changed();

 private:
  Fact fact_of(const Type& type, bool in_sequence);
  Dim size_named(const std::string& name);
  Dim resolved(const Dim& size) const;
  void replace(const Dim& symbol, const Dim& by);

  std::vector<Fact> facts_;
  std::unordered_map<std::string, uint32_t> name_counts_;
  std::unordered_set<const Node*> always_run_;
  std::vector<std::pair<Dim, Dim>> replaced_;
  bool changed_ = false;
};

}  // namespace nnferry
