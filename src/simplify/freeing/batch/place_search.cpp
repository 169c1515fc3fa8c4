#include "simplify/freeing/batch/place_search.h"

#include <unordered_set>
#include <utility>

#include "ir/traversal.h"

namespace nnferry::simplify {
namespace {

// A model that does mix its samples fails under every reading, so the search must end soon.
constexpr size_t kMostSuspects = 8;
constexpr int kMostWalksWithoutProgress = 64;
constexpr int64_t kMostNodesInAllWalks = 400'000;

std::unordered_set<const Node*> node_and_ancestors(const Node& node) {
  std::unordered_set<const Node*> found = {&node};
  std::vector<const Node*> pending = {&node};
  while (!pending.empty()) {
    const Values operands = dependencies_of(*pending.back());
    pending.pop_back();
    for (const Value* operand : operands) {
      const Node* producer = operand->producer();
      if (producer != nullptr && found.insert(producer).second) pending.push_back(producer);
    }
  }
  return found;
}

}  // namespace

size_t PlaceSearch::choose(const Node& node, std::string_view question, size_t count) {
  if (count < 2 || node.output() == nullptr) return 0;
  choices_.push_back({&node, std::string(question) + ":" + node.output()->name(), count});
  const auto reading = readings_.find(choices_.back().key);
  return reading != readings_.end() && reading->second < count ? reading->second : 0;
}

void PlaceSearch::start_walk() {
  choices_.clear();
  last_ = nullptr;
  reached_ = 0;
}

void PlaceSearch::reach(const Node& node) {
  last_ = &node;
  ++reached_;
  ++reached_in_all_walks_;
}

// The nearest first.
std::vector<const PlaceSearch::Choice*> PlaceSearch::suspects() const {
  if (last_ == nullptr) return {};
  const std::unordered_set<const Node*> ancestors = node_and_ancestors(*last_);
  std::vector<const Choice*> found;
  for (size_t index = choices_.size(); index-- > 0 && found.size() < kMostSuspects;) {
    if (ancestors.contains(choices_[index].node)) found.push_back(&choices_[index]);
  }
  return found;
}

// Breadth first from the readings that got furthest, so that single changes come before pairs.
bool PlaceSearch::backtrack() {
  if (is_furthest()) {
    furthest_ = reached_;
    walks_without_progress_ = 0;
    for (const Readings& untried : pending_) seen_.erase(untried);
    pending_.clear();
  }
  for (const Choice* choice : suspects()) {
    for (size_t reading = 0; reading < choice->count; ++reading) {
      Readings changed = readings_;
      changed[choice->key] = reading;
      if (reading == 0) changed.erase(choice->key);
      if (seen_.insert(changed).second) pending_.push_back(std::move(changed));
    }
  }
  if (pending_.empty() || ++walks_without_progress_ > kMostWalksWithoutProgress ||
      reached_in_all_walks_ > kMostNodesInAllWalks)
    return false;
  readings_ = std::move(pending_.front());
  pending_.pop_front();
  return true;
}

}  // namespace nnferry::simplify
