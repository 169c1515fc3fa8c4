#include "api/transforms/shape_advice.h"

#include <algorithm>
#include <locale>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "base/budget.h"
#include "base/error.h"
#include "base/options.h"
#include "base/text.h"
#include "ir/clone.h"
#include "rewrite/narrow_inputs.h"

namespace nnferry {
namespace {

// Several, since the graph may rule some out. 1 comes last, since what works for it often works for no other
// size.
constexpr int64_t kTrialSizes[] = {32, 224, 3, 1};

// Limits each trial, since a trial size may make a loop too long to unroll.
constexpr double kWorkOfATrial = 20'000 * kWorkOfAStep;
constexpr double kWorkForEachNode = 256 * kWorkOfAStep;

// Each size as --shape takes it: a number, or the name of a free one.
struct InputSizes {
  std::string name;
  std::vector<std::string> sizes;
};

bool is_plain_word(const std::string& text) {
  return std::ranges::all_of(text,
                             [](char c) { return std::isalnum(c, std::locale::classic()) || c == '_'; });
}

class Search {
 public:
  Search(const Model& model, const std::function<bool(const Model&)>& works) : model_(model), works_(works) {
    for (const Port& port : model.graph->inputs()) {
      const std::optional<Shape> shape = Fact::declared(port.declared.type).shape;
      if (!shape || port.value->has_initializer()) continue;
      inputs_.push_back({port.value->name(), {}});
      for (const Dim& dim : *shape)
        inputs_.back().sizes.push_back(dim.is_constant() ? dim.text() : name_for(dim));
    }
  }

  // Each NAME=DIMS; none if no trial works.
  std::vector<std::string> run() {
    if (free_.empty()) return {};
    for (const int64_t size : kTrialSizes) {
      size_ = size;
      fixed_ = {free_.begin(), free_.end()};
      if (!trial_works()) continue;
      release(free_);
      return choices();
    }
    return {};
  }

 private:
  std::string name_for(const Dim& dim) {
    const std::optional<std::string> symbol = dim.symbol_name();
    if (symbol && names_.contains(*symbol)) return names_[*symbol];
    const bool keeps_name = symbol && is_plain_word(*symbol) && !parse_integer(*symbol);
    free_.push_back(keeps_name ? *symbol : fmt::format("free{}", free_.size()));
    if (symbol) names_[*symbol] = free_.back();
    return free_.back();
  }

  // Frees as many of the sizes as possible. It bisects, so that hundreds of sizes take few trials.
  void release(std::span<const std::string> names) {
    for (const std::string& name : names) fixed_.erase(name);
    if (!fixed_.empty() && trial_works()) return;
    fixed_.insert(names.begin(), names.end());
    if (names.size() == 1) return;
    release(names.first(names.size() / 2));
    release(names.subspan(names.size() / 2));
  }

  std::vector<std::string> choices() const {
    std::vector<std::string> texts;
    for (const InputSizes& input : inputs_) {
      std::vector<std::string> sizes = input.sizes;
      for (std::string& size : sizes) {
        if (fixed_.contains(size)) size = std::to_string(size_);
      }
      if (sizes != input.sizes) texts.push_back(input.name + "=" + join(sizes, ","));
    }
    return texts;
  }

  bool trial_works() const {
    try {
      const WorkBudget budget(kWorkOfATrial + times(kWorkForEachNode, model_.graph->node_count()));
      std::vector<InputChoice> parsed;
      for (const std::string& text : choices()) parsed.push_back(parse_shape_choice(text));
      Model narrowed = clone(model_);
      narrow_inputs(narrowed, parsed);
      return works_(narrowed);
    } catch (const Error&) {
      return false;
    } catch (const TooCostly&) {
      return false;
    }
  }

  const Model& model_;
  const std::function<bool(const Model&)>& works_;
  std::vector<InputSizes> inputs_;
  std::map<std::string, std::string> names_;  // what each of the model's symbols is called here
  std::vector<std::string> free_;
  std::set<std::string> fixed_;
  int64_t size_ = 0;
};

}  // namespace

std::vector<Setting> advise_shapes(const Model& model, const std::function<bool(const Model&)>& works) {
  std::vector<Setting> settings;
  for (const std::string& shape : Search(model, works).run()) settings.push_back({Option::kShape, shape});
  return settings;
}

}  // namespace nnferry
