#pragma once

// A batch of one leaves no trace in a shape: [5,1,8] to [5,2,4] may merge it with the 5 or with the 2. The
// batch walk takes the likeliest reading. If a later node refuses that, the walk starts again with another.
// Any reading that gets through is right, since the walk proves every node.

#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ir/node.h"

namespace nnferry::simplify {

class PlaceSearch {
 public:
  // Which of the node's `count` readings this walk takes; 0 is the likeliest. `question` tells several
  // choices of one node apart.
  size_t choose(const Node& node, std::string_view question, size_t count);

  void start_walk();
  void reach(const Node& node);

  // Whether this walk has reached more nodes than any before it.
  bool is_furthest() const { return reached_ > furthest_; }
  // Changes the readings that lead to the node last reached. False if there is nothing left to try.
  bool backtrack();

 private:
  using Readings = std::map<std::string, size_t>;  // those that are not 0
  struct Choice {
    const Node* node;
    std::string key;
    size_t count;
  };

  std::vector<const Choice*> suspects() const;

  Readings readings_;
  std::deque<Readings> pending_;
  std::set<Readings> seen_ = {Readings{}};
  std::vector<Choice> choices_;  // of this walk, in order
  const Node* last_ = nullptr;
  int64_t reached_ = 0;
  int64_t furthest_ = 0;
  int64_t reached_in_all_walks_ = 0;
  int walks_without_progress_ = 0;
};

}  // namespace nnferry::simplify
