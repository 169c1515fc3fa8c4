#pragma once

// How the inputs and outputs of a result relate to those of its original. Values are translated by plain
// tensor code, never by the nodes of the result, so that comparing the two models also checks those nodes.

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/tensors/datum.h"

namespace nnferry {

using Translation = std::function<Datum(const Datum&)>;

// One input or output that changed. A translation that is not set leaves the value as it is.
struct PortChange {
  std::string before;
  std::string after;    // empty for an input that is gone
  Translation forward;  // from the original's value to the result's; it clamps what does not fit
  // For inputs only: the original's value for that of the result, which is omitted if the input is gone.
  // It is unset for one that is gone because its value does not matter.
  Translation backward;
  // Why the result cannot hold this value of the original. The function may be unset.
  std::function<std::optional<Problem>(const Datum&)> misfit;
};

// The changes to the inputs, or to the outputs, in the order in which they were made.
class PortChanges {
 public:
  // Changes that are made at once, so two ports may swap names. `before` is the name after all earlier ones.
  void add(std::vector<PortChange> changes);
  void append(const PortChanges& later);
  bool empty() const { return steps_.empty(); }
  bool removes_any() const { return names().contains(""); }

  // These take the name in the original.
  bool changes(const std::string& name) const { return !chain_of(name).empty(); }
  std::string name_in_result(const std::string& name) const;
  Datum to_result(const std::string& name, Datum datum) const;
  std::optional<Problem> misfit(const std::string& name, Datum datum) const;

  Feeds to_result(const Feeds& original) const;
  // These are for inputs only.
  Feeds to_original(Feeds result) const;
  // The nearest sample of the original that both models can take.
  Feeds nearest_sample(const Feeds& original) const;

  // Every name that a changed port has had.
  std::set<std::string> names() const;

 private:
  std::vector<const PortChange*> chain_of(std::string name) const;

  std::vector<std::vector<PortChange>> steps_;
};

struct InterfaceChange {
  PortChanges inputs;
  PortChanges outputs;
  // Inner values that keep their names but have another element type, and so are not compared.
  std::set<std::string> retyped;

  bool empty() const { return inputs.empty() && outputs.empty(); }
  void append(const InterfaceChange& later);
};

}  // namespace nnferry
