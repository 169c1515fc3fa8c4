#include "lossy/quantize/layer_search.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/progress.h"
#include "lossy/quantize/writer.h"
#include "lossy/search.h"

namespace nnferry::lossy::quant {
namespace {

// The held-out samples are few, so the search aims below the tolerance.
constexpr double kAim = 0.9;
// With less of the benefit, the result would be quantized in name only.
constexpr double kLeastBenefit = 0.05;

// In multiply-adds. No clock is read, so that the same input gives the same bytes.
constexpr double kCostOfMovingAnElement = 16;
constexpr double kCostOfReadingAWeight = 8;
constexpr double kCostOfPackingAWeight = 400;
constexpr double kCostOfANode = 2e6;
constexpr double kSearchBudget = 1.2e12;
constexpr int64_t kLeastMeasurements = 32;
constexpr size_t kLeastSearchSamples = 2;
constexpr size_t kMostLayersToTakeBack = 8;

// What converting the layer's input and its output costs.
double cost_of_moving(const Recipe& recipe, size_t index) {
  const Layer& layer = recipe.layers[index];
  const double positions = recipe.multiply_adds[index] / static_cast<double>(layer.weights.size());
  return kCostOfMovingAnElement * positions * static_cast<double>(layer.filters + layer.input_channels());
}

// What a layer gains by being quantized.
double benefit_of(const Recipe& recipe, size_t index) {
  const Layer& layer = recipe.layers[index];
  const auto weights = static_cast<double>(layer.weights.size());
  if (!recipe.scheme.quantizes_activations() || layer.kind == Layer::Kind::kTable) return weights;
  return recipe.multiply_adds[index] + cost_of_moving(recipe, index) + kCostOfReadingAWeight * weights;
}

// An activation is rounded as long as any layer around it is quantized. So it is one source of error,
// together with the weights that it meets.
struct Source {
  std::vector<size_t> activations;
  std::vector<size_t> weights;
  std::vector<size_t> layers;  // all that keep it
};

std::vector<Source> error_sources_of(const Recipe& recipe) {
  std::vector<Source> sources;
  for (size_t index = 0; index < recipe.layers.size(); ++index) {
    const bool is_table = recipe.layers[index].kind == Layer::Kind::kTable;
    if (is_table || !recipe.scheme.quantizes_activations()) sources.push_back({{}, {index}, {index}});
  }
  std::vector<size_t> source_of;
  for (const Activation& activation : recipe.activations) {
    source_of.push_back(activation.leader ? source_of[*activation.leader] : sources.size());
    Source& source = activation.leader ? sources[source_of.back()] : sources.emplace_back();
    source.activations.push_back(source_of.size() - 1);
    source.weights.insert(source.weights.end(), activation.readers.begin(), activation.readers.end());
    source.layers.insert(source.layers.end(), activation.readers.begin(), activation.readers.end());
    if (activation.writer) source.layers.push_back(*activation.writer);
  }
  return sources;
}

class QuantizerErrors final : public ErrorSources {
 public:
  QuantizerErrors(const Model& model, const Recipe& recipe, const SampleSplit& split, Judge& judge)
      : model_(model),
        recipe_(recipe),
        split_(split),
        judge_(judge),
        sources_(error_sources_of(recipe)),
        is_quantized_(recipe.layers.size(), true) {
    double run = 0;
    double preparing = kCostOfANode * static_cast<double>(model.graph->node_count());
    for (size_t index = 0; index < recipe.layers.size(); ++index) {
      benefits_.push_back(benefit_of(recipe, index));
      run += recipe.multiply_adds[index];
      if (recipe.multiply_adds[index] > 0)
        preparing += kCostOfPackingAWeight * static_cast<double>(recipe.layers[index].weights.size());
    }
    run += kCostOfANode / 10 * static_cast<double>(model.graph->node_count());

    const double affordable =
        std::max(kSearchBudget / static_cast<double>(count()) - preparing, preparing) / run;
    const auto samples =
        static_cast<size_t>(std::clamp<double>(affordable, kLeastSearchSamples, kMostSearchSamples));
    search_samples_ = std::span(split.calibration).first(std::min(samples, split.calibration.size()));
    const double measurement = preparing + run * static_cast<double>(search_samples_.size());
    measurements_left_ = std::max(
        kLeastMeasurements,
        static_cast<int64_t>(std::min(kSearchBudget / measurement, 2.0 * static_cast<double>(count()))));
  }

  // Half of a short budget is left for bisecting.
  int64_t first_parts() const { return measurements_left_ >= count() ? count() : measurements_left_ / 2; }
  void show_progress() {
    progress_.emplace("searching",
                      std::min(measurements_left_, first_parts() == count() ? count() : measurements_left_));
  }

  int64_t count() const override { return std::ssize(sources_); }
  bool may_measure() const override { return measurements_left_ > 0; }

  double error_of(Sources sources) override {
    Selection only = {std::vector<bool>(recipe_.layers.size()),
                      std::vector<bool>(recipe_.activations.size())};
    for (const Source& source : part(sources)) {
      for (const size_t layer : source.weights) only.layers[layer] = true;
      for (const size_t activation : source.activations) only.activations[activation] = true;
    }
    --measurements_left_;
    progress_->advance();
    return worst_share(
        judge_.compare(write_quantized(model_, recipe_, only), search_samples_, Evidence::kSmooth));
  }

  double remaining_error() override { return worst_share(fidelity()); }

  double cost_of_removing(Sources sources) const override {
    double cost = 0;
    for (const size_t layer : layers_of(sources)) cost += is_quantized_[layer] ? benefits_[layer] : 0;
    return cost;
  }

  bool remove(Sources sources) override {
    if (!can_spare(cost_of_removing(sources))) return false;
    for (const size_t layer : layers_of(sources)) is_quantized_[layer] = false;
    return true;
  }

  // Few samples rank the layers roughly, so the search may give up more than it must. This quantizes layers
  // again, those that gain most first, wherever the error stays within `aim`.
  void take_back(double aim) {
    std::vector<size_t> in_float;
    for (size_t layer = 0; layer < is_quantized_.size(); ++layer) {
      if (!is_quantized_[layer]) in_float.push_back(layer);
    }
    std::ranges::stable_sort(in_float, std::greater(), [&](size_t layer) { return benefits_[layer]; });
    in_float.resize(std::min(in_float.size(), kMostLayersToTakeBack));
    for (const size_t layer : in_float) try_switching(layer, aim);
  }

  // A light layer that reads from a float one and feeds no quantized one takes longer to convert than it
  // saves. Returns those that it left in float.
  std::set<size_t> drop_lone_layers(double aim) {
    std::set<size_t> dropped;
    std::vector<bool> follows_float(is_quantized_.size());
    const auto is_quantized = [&](size_t layer) -> bool { return is_quantized_[layer]; };
    for (const Activation& activation : recipe_.activations) {
      if (!activation.writer) continue;
      const size_t layer = *activation.writer;
      const bool is_alone = is_quantized(layer) && follows_float[layer] &&
                            std::ranges::none_of(activation.readers, is_quantized);
      const bool is_light = recipe_.multiply_adds[layer] < cost_of_moving(recipe_, layer);
      if (is_alone && is_light && can_spare(benefits_[layer]) && try_switching(layer, aim))
        dropped.insert(layer);
      for (const size_t reader : activation.readers) follows_float[reader] = !is_quantized(layer);
    }
    return dropped;
  }

  Selection selection() const { return Selection::of(recipe_, is_quantized_); }

  const std::vector<Fidelity>& fidelity() {
    if (!measured_.contains(is_quantized_)) {
      measured_[is_quantized_] =
          judge_.compare(write_quantized(model_, recipe_, selection()), split_.held_out, Evidence::kAll);
    }
    return measured_.at(is_quantized_);
  }

  std::vector<double> error_shares(const Search& search) const {
    std::vector<double> shares(recipe_.layers.size());
    for (const Search::Group& group : search.groups()) {
      const std::set<size_t> layers = layers_of(group.sources);
      for (const size_t layer : layers)
        shares[layer] = std::hypot(shares[layer], group.error / std::sqrt(layers.size()));
    }
    return shares;
  }

 private:
  // Whether enough stays quantized without that benefit.
  bool can_spare(double benefit) const {
    const double all = std::accumulate(benefits_.begin(), benefits_.end(), 0.0);
    const double left = std::inner_product(benefits_.begin(), benefits_.end(), is_quantized_.begin(), 0.0);
    return left - benefit >= kLeastBenefit * all;
  }

  // Quantizes a float layer or the reverse, unless the error is then past `aim`.
  bool try_switching(size_t layer, double aim) {
    is_quantized_[layer].flip();
    if (remaining_error() <= aim) return true;
    is_quantized_[layer].flip();
    return false;
  }

  std::span<const Source> part(Sources sources) const {
    return std::span(sources_).subspan(sources.begin, sources.size());
  }

  std::set<size_t> layers_of(Sources sources) const {
    std::set<size_t> layers;
    for (const Source& source : part(sources)) layers.insert(source.layers.begin(), source.layers.end());
    return layers;
  }

  const Model& model_;
  const Recipe& recipe_;
  const SampleSplit& split_;
  Judge& judge_;
  const std::vector<Source> sources_;
  std::vector<double> benefits_;  // of each layer
  std::span<const size_t> search_samples_;
  int64_t measurements_left_ = 0;
  std::optional<Progress> progress_;

  std::vector<bool> is_quantized_;
  std::map<std::vector<bool>, std::vector<Fidelity>> measured_;  // by the layers that were quantized
};

}  // namespace

SearchResult select_layers(const Model& model, const Recipe& recipe, const SampleSplit& split, Judge& judge,
                           bool measures_layers) {
  QuantizerErrors errors(model, recipe, split, judge);
  errors.show_progress();
  const double error = errors.remaining_error();
  if (error <= kAim && !measures_layers) return {errors.selection(), errors.fidelity()};
  Search search(errors, errors.first_parts());
  search.reduce(error, kAim);
  std::set<size_t> lone_layers;
  if (errors.remaining_error() <= kAim) {
    errors.take_back(kAim);
    lone_layers = errors.drop_lone_layers(kAim);
  }
  return {errors.selection(), errors.fidelity(), errors.error_shares(search), lone_layers};
}

}  // namespace nnferry::lossy::quant
