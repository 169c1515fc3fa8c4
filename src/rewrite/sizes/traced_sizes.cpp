#include "rewrite/sizes/traced_sizes.h"

#include <algorithm>
#include <compare>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "analysis/declarations.h"
#include "analysis/inference.h"
#include "base/text.h"
#include "ir/clone.h"
#include "rewrite/dead_code.h"
#include "rewrite/inline_functions.h"
#include "rewrite/sizes/size_demands.h"

namespace nnferry {
namespace {

using NamedSizes = std::map<std::string, int64_t>;

constexpr int64_t kLargestTracedSize = 1 << 22;
constexpr int64_t kTypicalSize = 3360;  // it divides as models expect

// The two sides of a demand where the sizes in `unknowns` are `size`, those in `known` as given there, and
// the rest `others`. Nothing if they cannot be computed.
struct Equation {
  const SizeDemand& demand;
  std::set<std::string> unknowns;
  const NamedSizes& known;
  int64_t others = kTypicalSize;

  std::optional<std::pair<int64_t, int64_t>> at(int64_t size) const {
    const auto value_of = [&](const std::string& name) {
      return std::optional<Dim>(unknowns.contains(name) ? size
                                : known.contains(name)  ? known.at(name)
                                                        : others);
    };
    try {
      const std::optional<int64_t> a = demand.a.substitute(value_of).constant();
      const std::optional<int64_t> b = demand.b.substitute(value_of).constant();
      return a && b ? std::optional(std::pair(*a, *b)) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  bool holds_at(int64_t size) const {
    const auto sides = at(size);
    if (!sides) return false;
    const bool broadcasts =
        demand.kind == SizeDemand::kBroadcast && (sides->first == 1 || sides->second == 1);
    return broadcasts || sides->first == sides->second;
  }
};

// The first size from 1 on for which `has_passed` holds, which it must from then on.
int64_t first_size_that(const std::function<bool(int64_t)>& has_passed) {
  int64_t low = 1;
  int64_t high = kLargestTracedSize;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (has_passed(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

enum class Guesses { kForbidden, kAllowed };

// The size at which the equation holds, if one side outgrows the other everywhere else. A stride lets a few
// neighbours through too, of which the roundest is a guess.
std::optional<int64_t> only_solution(const Equation& equation, Guesses guesses = Guesses::kAllowed) {
  const auto far = equation.at(kLargestTracedSize);
  if (!far || equation.holds_at(kLargestTracedSize) ||
      std::max(far->first, far->second) / 2 < std::min(far->first, far->second))
    return std::nullopt;
  const auto excess = [&](int64_t size) {
    const auto [a, b] = equation.at(size).value_or(std::pair<int64_t, int64_t>(0, 0));
    return far->first > far->second ? a <=> b : b <=> a;
  };
  const int64_t first = first_size_that([&](int64_t size) { return std::is_gteq(excess(size)); });
  const int64_t last = first_size_that([&](int64_t size) { return std::is_gt(excess(size)); }) - 1;
  if (last < first || last >= 2 * first || !equation.holds_at(first)) return std::nullopt;
  if (last > first && guesses == Guesses::kForbidden) return std::nullopt;
  int64_t roundest = last;
  while ((roundest & (roundest - 1)) >= first) roundest &= roundest - 1;
  return roundest;
}

class TracedSizeSolver {
 public:
  TracedSizeSolver(std::set<std::string> names, std::set<std::string> first_sizes, NamedSizes wanted)
      : names_(std::move(names)), first_sizes_(std::move(first_sizes)), wanted_(std::move(wanted)) {}

  void solve(const SizeDemand& demand, Guesses guesses) {
    std::set<std::string> open;
    for (const Dim& side : {demand.a, demand.b}) {
      for (const std::string& name : side.symbols()) {
        if (!names_.contains(name)) return;
        if (!places.contains(name)) open.insert(name);
      }
    }
    for (const std::string& name : open) {
      const std::optional<int64_t> size = only_solution({demand, {name}, sizes}, guesses);
      if (!size || size != only_solution({demand, {name}, sizes, 2 * kTypicalSize})) continue;
      const bool takes_wanted =
          wanted_.contains(name) && Equation{demand, {name}, sizes}.holds_at(wanted_.at(name));
      return fix(name, takes_wanted ? wanted_.at(name) : *size, demand);
    }
    if (guesses == Guesses::kForbidden) return;
    const bool has_fixed_count = demand.a.is_constant() || demand.b.is_constant();
    if (demand.kind == SizeDemand::kCount && has_fixed_count && open.size() > 1) solve_product(demand, open);
  }

  NamedSizes sizes;
  std::map<std::string, Place> places;  // also for the sizes that are traced, but not known

 private:
  void fix(const std::string& name, int64_t size, const SizeDemand& demand) {
    if (size > 0) sizes[name] = size;
    places[name] = demand.node->place();
  }

  // A fixed product does not tell its factors. Models are usually traced on one square picture.
  void solve_product(const SizeDemand& demand, std::set<std::string> open) {
    if (Equation{demand, open, sizes}.holds_at(kTypicalSize)) return;
    std::erase_if(open, [&](const std::string& name) {
      if (first_sizes_.contains(name)) fix(name, 1, demand);
      return first_sizes_.contains(name);
    });
    NamedSizes with_wanted = sizes;
    with_wanted.insert(wanted_.begin(), wanted_.end());
    const auto is_wanted = [&](const std::string& name) { return wanted_.contains(name); };
    if (std::ranges::all_of(open, is_wanted) && Equation{demand, {}, with_wanted}.holds_at(0)) {
      for (const std::string& name : open) fix(name, wanted_.at(name), demand);
      return;
    }
    std::set<std::string> unwanted = open;
    std::erase_if(unwanted, is_wanted);
    if (const std::optional<int64_t> size = only_solution({demand, unwanted, with_wanted})) {
      for (const std::string& name : open) fix(name, is_wanted(name) ? wanted_.at(name) : *size, demand);
      return;
    }
    const int64_t size = only_solution({demand, open, sizes}).value_or(0);
    for (const std::string& name : open) fix(name, size, demand);
  }

  std::set<std::string> names_;
  std::set<std::string> first_sizes_;
  NamedSizes wanted_;
};

// Every free axis of the inputs, without a size yet.
std::vector<TracedSize> free_input_axes(const Graph& graph) {
  std::vector<TracedSize> axes;
  for (const Port& port : graph.inputs()) {
    const auto& shape = port.declared.type.shape;
    if (port.value->has_initializer() || port.declared.type.kind != Kind::kTensor || !shape) continue;
    for (int64_t axis = 0; axis < std::ssize(*shape); ++axis) {
      const DeclaredDim& dim = (*shape)[axis];
      if (dim.size.value_or(-1) < 0) axes.push_back({port.value->name(), axis, dim.name.value_or("")});
    }
  }
  return axes;
}

TracedSizeSolver solver_for(const std::vector<TracedSize>& axes, std::span<const InputChoice> wanted) {
  std::set<std::string> names;
  std::set<std::string> first_sizes;
  NamedSizes numbers;
  for (const TracedSize& axis : axes) {
    names.insert(axis.name);
    if (axis.axis == 0) first_sizes.insert(axis.name);
    const auto choice = std::ranges::find(wanted, axis.input, &InputChoice::name);
    if (choice == wanted.end() || !choice->shape || axis.axis >= std::ssize(*choice->shape)) continue;
    if (const std::optional<int64_t> number = (*choice->shape)[axis.axis].constant())
      numbers[axis.name] = *number;
  }
  return {names, first_sizes, numbers};
}

bool infers_at(Model& model, const NamedSizes& sizes) {
  for (size_t position = 0; position < model.graph->inputs().size(); ++position) {
    auto& shape = model.graph->input_declaration(position).type.shape;
    for (size_t axis = 0; shape && axis < shape->size(); ++axis) {
      const auto size = sizes.find((*shape)[axis].name.value_or(""));
      if (size != sizes.end()) (*shape)[axis] = {.size = size->second};
    }
  }
  return infer_facts(model).empty();
}

}  // namespace

std::vector<TracedSize> find_traced_sizes(const Model& model, std::span<const InputChoice> wanted) {
  if (free_input_axes(*model.graph).empty()) return {};
  Model named = clone(model);
  std::vector<SizeDemand> demands;
  try {
    inline_functions(named);
    erase_dead_code(*named.graph);
    name_free_input_sizes(named);
    if (!infer_facts(named).empty()) return {};
    demands = size_demands(named);
  } catch (const Error&) {
    return {};  // the model is broken or past a limit, which the command reports itself
  }

  std::vector<TracedSize> axes = free_input_axes(*named.graph);
  TracedSizeSolver solver = solver_for(axes, wanted);
  for (const Guesses guesses : {Guesses::kForbidden, Guesses::kAllowed}) {
    // A size may have to equal one that a later node has fixed.
    for (int round = 0; round < 2; ++round) {
      for (const SizeDemand& demand : demands) solver.solve(demand, guesses);
    }
  }
  if (solver.places.empty()) return {};
  if (!infers_at(named, solver.sizes)) solver.sizes.clear();

  std::erase_if(axes, [&](const TracedSize& axis) { return !solver.places.contains(axis.name); });
  for (TracedSize& axis : axes) {
    axis.where = solver.places.at(axis.name);
    if (solver.sizes.contains(axis.name)) axis.size = solver.sizes.at(axis.name);
  }
  return axes;
}

std::string describe(const TracedSize& traced) {
  return fmt::format("axis {} of input {} is declared free, but this node holds it at {}", traced.axis,
                     quote(traced.input),
                     traced.size > 0 ? std::to_string(traced.size) : "the size that it was exported with");
}

}  // namespace nnferry
