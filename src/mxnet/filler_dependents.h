#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>
#include <vector>

namespace nnferry::mxnet {

using NodeUsers = std::vector<std::map<size_t, std::vector<size_t>>>;  // by node and output

// Which nodes depend on a filler. Nodes come in order, so it looks only as far ahead as a question needs.
class FillerDependents {
 public:
  explicit FillerDependents(const NodeUsers& users) : users_(users), places_(users.size()) {
    std::iota(places_.begin(), places_.end(), 0);
  }

  // A filler counts as standing just before its first user, wherever the file lists it.
  void start(size_t filler) {
    size_t first_user = users_.size();
    for (const auto& [output, users] : users_[filler])
      first_user = std::min(first_user, std::ranges::min(users));
    places_[filler] = first_user;
    found_ = {filler};
    pending_ = {{first_user, filler}};
  }

  bool contains(size_t node) {
    const auto after = detours_.upper_bound(places_[node]);
    const size_t last = std::max(places_[node], after == detours_.begin() ? 0 : std::prev(after)->second);
    while (!pending_.empty() && pending_.begin()->first <= last) {
      for (const auto& [output, users] : users_[pending_.extract(pending_.begin()).value().second]) {
        for (const size_t user : users) {
          if (found_.insert(user).second) pending_.emplace(places_[user], user);
        }
      }
    }
    return found_.contains(node);
  }

  void note_link(size_t source, size_t filler) {
    size_t first = places_[filler];
    size_t last = places_[source];
    if (last <= first) return;
    for (auto next = detours_.upper_bound(last);
         next != detours_.begin() && std::prev(next)->second >= first;) {
      first = std::min(first, std::prev(next)->first);
      last = std::max(last, std::prev(next)->second);
      next = detours_.erase(std::prev(next));
    }
    detours_[first] = last;
  }

 private:
  const NodeUsers& users_;
  std::vector<size_t> places_;
  std::map<size_t, size_t> detours_;  // disjoint ranges of places, within which a link leads backwards
  std::set<size_t> found_;
  std::set<std::pair<size_t, size_t>> pending_;  // by place
};

}  // namespace nnferry::mxnet
