#include "lossy/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nnferry::lossy {

Search::Search(ErrorSources& sources, int64_t parts) : sources_(sources) {
  measure({0, sources.count()}, std::min(parts, sources.count()));
}

void Search::measure(Sources sources, int64_t parts) {
  for (int64_t part = 0; part < parts; ++part) {
    const Sources some = sources.part(part, parts);
    groups_.push_back({some, sources_.error_of(some)});
  }
}

// While a group can be split, all of its error may be that of its cheapest source.
double Search::urgency_of(const Group& group) const {
  if (group.is_decided) return -1;
  double cost = sources_.cost_of_removing(group.sources);
  if (cost == 0) return INFINITY;
  for (int64_t source = group.sources.begin; source < group.sources.end && sources_.may_measure(); ++source) {
    const double own_cost = sources_.cost_of_removing({source, source + 1});
    if (own_cost > 0) cost = std::min(cost, own_cost);
  }
  return group.error * group.error / cost;
}

bool Search::decide_on_worst() {
  while (true) {
    const auto worst = std::ranges::max_element(
        groups_, {}, [&](const Group& group) { return std::pair(urgency_of(group), group.sources.size()); });
    if (worst == groups_.end() || worst->is_decided) return false;
    const Sources sources = worst->sources;
    if (sources.size() == 1 || !sources_.may_measure() || sources_.cost_of_removing(sources) == 0) {
      worst->is_decided = true;
      worst->is_removed = sources_.remove(sources);
      return true;
    }
    groups_.erase(worst);
    measure(sources, 2);
  }
}

double Search::expected_error() const {
  double squares = 0;
  for (const Group& group : groups_) squares += group.is_removed ? 0 : group.error * group.error;
  return std::sqrt(squares);
}

// Sources interact, so the error is measured again whenever it should have reached the aim, or halved.
void Search::reduce(double error, double aim) {
  while (error > aim) {
    const double goal = expected_error() * std::max(aim / error, 0.5);
    if (!decide_on_worst()) return;
    while (expected_error() > goal && decide_on_worst()) {
    }
    error = sources_.remaining_error();
  }
}

}  // namespace nnferry::lossy
