#include "verify/runtimes/narrowing.h"

#include <algorithm>
#include <unordered_set>

#include "ir/traversal.h"

namespace nnferry {
namespace {

// Of a larger piece, single nodes are not dropped, since each attempt is a run.
constexpr size_t kMostNodesToPrune = 16;

class Narrowing {
 public:
  Narrowing(PieceRunner& runner, RuntimeRun::Ending ending) : runner_(runner), ending_(ending) {}

  std::optional<FailingPiece> run() {
    // Starting at the model's own inputs, a piece meets the runtime as the whole model does.
    constexpr size_t kFirstPrefix = 8;
    if (!shorten(runner_.nodes(), kFirstPrefix)) return std::nullopt;
    shorten(by_distance_from_last(smallest_->nodes), 1);
    if (smallest_->nodes.size() <= kMostNodesToPrune) prune();
    return smallest_;
  }

 private:
  // A cut can itself make the runtime refuse a piece, such as by giving it a bool input. So a refusal is not
  // taken for the cause of wrong values, nor the reverse. Damaged memory shows as a crash or as wrong values.
  bool is_like_the_whole(const RuntimeFailure& failure) const {
    constexpr auto kRefused = RuntimeRun::Ending::kRefused;
    return (failure.ending == kRefused) == (ending_ == kRefused);
  }

  bool fails(const NodeList& chosen) {
    const std::unordered_set<const Node*> members(chosen.begin(), chosen.end());
    NodeList piece = runner_.nodes();
    std::erase_if(piece, [&](const Node* node) { return !members.contains(node); });
    if (smallest_ && piece == smallest_->nodes) return true;
    std::optional<RuntimeFailure> failure = runner_.failure_of(piece);
    if (!failure || !is_like_the_whole(*failure)) return false;
    smallest_ = {std::move(piece), std::move(*failure)};
    return true;
  }

  // Finds the shortest failing start of the list. Its length doubles first, since models repeat their layers
  // and short pieces are cheap.
  bool shorten(const NodeList& nodes, size_t first_length) {
    const auto start_fails = [&](size_t length) { return fails({nodes.begin(), nodes.begin() + length}); };
    size_t passing = 0;
    size_t failing = std::min(first_length, nodes.size());
    while (!start_fails(failing)) {
      if (failing == nodes.size()) return false;
      passing = failing;
      failing = std::min(2 * failing, nodes.size());
    }
    while (failing - passing > 1) {
      const size_t middle = (passing + failing) / 2;
      (start_fails(middle) ? failing : passing) = middle;
    }
    return true;
  }

  // The last node's ancestors, nearest first, and then the other nodes, latest first.
  static NodeList by_distance_from_last(const NodeList& nodes) {
    std::unordered_set<const Node*> unvisited(nodes.begin(), nodes.end() - 1);
    NodeList order = {nodes.back()};
    for (size_t next = 0; next < order.size(); ++next) {
      for (const Value* value : dependencies_of(*order[next])) {
        if (unvisited.erase(value->producer()) > 0) order.push_back(value->producer());
      }
    }
    std::copy_if(nodes.rbegin(), nodes.rend(), std::back_inserter(order),
                 [&](const Node* node) { return unvisited.contains(node); });
    return order;
  }

  void prune() {
    const NodeList candidates(smallest_->nodes.begin(), smallest_->nodes.end() - 1);
    for (const Node* candidate : candidates) {
      NodeList rest = smallest_->nodes;
      std::erase(rest, candidate);
      if (rest.size() > 1) fails(rest);  // the last node alone was tried first
    }
  }

  PieceRunner& runner_;
  RuntimeRun::Ending ending_;
  std::optional<FailingPiece> smallest_;
};

}  // namespace

std::optional<FailingPiece> narrow_down(PieceRunner& runner, RuntimeRun::Ending ending) {
  return Narrowing(runner, ending).run();
}

}  // namespace nnferry
