#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/model.h"
#include "symbolic/equalities.h"

namespace nnferry {

// The free sizes of a model's inputs. Each axis is a size of its own, whatever it is called, until a node
// that every run needs shows that it equals one of the same name.
class InputSizes {
 public:
  explicit InputSizes(const Graph& graph);

  // What holds for the input at that position, as far as is known by now.
  const Fact& fact(size_t position) const { return facts_[position]; }

  // Whether a run succeeds only if the equalities that the node demands hold, and any could be of use.
  bool learns_from(const Node& node) const { return witnesses_.contains(&node); }
  void learn(const EqualityLog& log);
  // Whether a fact has changed since the last call.
  bool take_news();

 private:
  Fact fact_of(const Type& type, bool in_sequence);
  Dim size_named(const std::string& name);
  Dim resolved(const Dim& size) const;
  void replace(const Dim& symbol, const Dim& by);

  std::vector<Fact> facts_;
  std::unordered_map<std::string, uint32_t> name_counts_;
  std::unordered_set<const Node*> witnesses_;
  std::vector<std::pair<Dim, Dim>> replaced_;
  bool has_news_ = false;
};

}  // namespace nnferry
