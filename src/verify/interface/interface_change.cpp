#include "verify/interface/interface_change.h"

#include <algorithm>
#include <utility>

namespace nnferry {
namespace {

Datum through_translation(const Translation& translation, const Datum& datum) {
  return translation && !datum.omitted() ? translation(datum) : datum;
}

}  // namespace

void PortChanges::add(std::vector<PortChange> changes) {
  if (!changes.empty()) steps_.push_back(std::move(changes));
}

void PortChanges::append(const PortChanges& later) {
  steps_.insert(steps_.end(), later.steps_.begin(), later.steps_.end());
}

std::vector<const PortChange*> PortChanges::chain_of(std::string name) const {
  std::vector<const PortChange*> chain;
  for (const std::vector<PortChange>& step : steps_) {
    const auto change = std::ranges::find(step, name, &PortChange::before);
    if (change == step.end()) continue;
    chain.push_back(&*change);
    name = change->after;
  }
  return chain;
}

std::string PortChanges::name_in_result(const std::string& name) const {
  const std::vector<const PortChange*> chain = chain_of(name);
  return chain.empty() ? name : chain.back()->after;
}

Datum PortChanges::to_result(const std::string& name, Datum datum) const {
  for (const PortChange* change : chain_of(name)) datum = through_translation(change->forward, datum);
  return datum;
}

std::optional<Problem> PortChanges::misfit(const std::string& name, Datum datum) const {
  if (datum.omitted()) return std::nullopt;
  for (const PortChange* change : chain_of(name)) {
    if (change->misfit) {
      if (std::optional<Problem> problem = change->misfit(datum)) return problem;
    }
    datum = through_translation(change->forward, datum);
  }
  return std::nullopt;
}

Feeds PortChanges::to_result(const Feeds& original) const {
  Feeds result;
  for (const auto& [name, datum] : original) {
    std::string new_name = name_in_result(name);
    if (!new_name.empty()) result.push_back({std::move(new_name), to_result(name, datum)});
  }
  return result;
}

Feeds PortChanges::to_original(Feeds result) const {
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    for (NamedDatum& feed : result) {
      const auto change = std::ranges::find(*step, feed.name, &PortChange::after);
      if (change != step->end()) feed = {change->before, through_translation(change->backward, feed.datum)};
    }
    for (const PortChange& change : *step) {
      if (change.after.empty() && change.backward)
        result.push_back({change.before, change.backward(Datum())});
    }
  }
  return result;
}

Feeds PortChanges::nearest_sample(const Feeds& original) const {
  Feeds nearest = to_original(to_result(original));
  for (const NamedDatum& feed : original) {
    if (find_named(nearest, feed.name) == nullptr) nearest.push_back(feed);
  }
  return nearest;
}

std::set<std::string> PortChanges::names() const {
  std::set<std::string> names;
  for (const std::vector<PortChange>& step : steps_) {
    for (const PortChange& change : step) names.insert({change.before, change.after});
  }
  return names;
}

void InterfaceChange::append(const InterfaceChange& later) {
  inputs.append(later.inputs);
  outputs.append(later.outputs);
  retyped.insert(later.retyped.begin(), later.retyped.end());
}

}  // namespace nnferry
