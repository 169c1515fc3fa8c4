#include "lossy/quantize/recipe.h"

#include <algorithm>
#include <map>

#include "base/interrupt.h"
#include "base/progress.h"

namespace nnferry::lossy::quant {
namespace {

// Progress and interrupts belong to the calling thread.
template <class Task>
void run_tasks(std::string_view name, size_t count, runtime::ThreadPool& pool, const Task& task) {
  Progress progress(name, static_cast<int64_t>(count));
  pool.parallel_for(static_cast<int64_t>(count), [&](int64_t index) {
    poll_interrupt();
    task(index);
    if (pool.thread_index() == 0) progress.advance(pool.threads());
  });
}

std::vector<RoundingJob> rounding_jobs(const Recipe& recipe, const Statistics& statistics) {
  const Scheme& scheme = recipe.scheme;
  std::vector<RoundingJob> jobs;
  for (const Layer& layer : recipe.layers) {
    const bool is_table = layer.kind == Layer::Kind::kTable;
    const WeightFormat format =
        is_table ? WeightFormat() : WeightFormat{scheme.weight_bits, scheme.block_size, scheme.limits_pairs};
    jobs.push_back({layer, format, layer.shares_weights ? nullptr : statistics.moments[jobs.size()].get()});
  }
  for (size_t group = 0; group < recipe.groups.size(); ++group) {
    for (const size_t reader : recipe.groups[group].readers) jobs[reader].factors = recipe.factors[group];
  }
  for (size_t index = 0; index < recipe.activations.size(); ++index) {
    for (const size_t reader : recipe.activations[index].readers) {
      if (!recipe.layers[reader].shares_weights) jobs[reader].input_scale = recipe.grids[index].scale;
    }
  }
  return jobs;
}

}  // namespace

void fit_recipe(Recipe& recipe, const CalibrationJob& job, const Statistics& statistics,
                runtime::ThreadPool& pool) {
  recipe.factors.resize(recipe.groups.size());
  recipe.grids.resize(recipe.activations.size());
  run_tasks("choosing ranges", recipe.groups.size(), pool, [&](int64_t group) {
    recipe.factors[group] = choose_grids(recipe.groups[group], job, statistics, recipe.grids);
  });

  const std::vector<RoundingJob> jobs = rounding_jobs(recipe, statistics);
  recipe.weights.resize(jobs.size());
  if (recipe.scheme.weight_bits == 4) recipe.wider_weights.resize(jobs.size());
  run_tasks("rounding weights", jobs.size(), pool, [&](int64_t index) {
    const RoundingJob& own = jobs[index];
    recipe.weights[index] = round_weights(own);
    if (own.format.bits == 4)
      recipe.wider_weights[index] = round_weights({own.layer, {8, own.format.block_size}});
  });

  for (size_t index = 0; index < jobs.size(); ++index) {
    const InputMoments* moments = statistics.moments[index].get();
    const double positions =
        moments != nullptr ? moments->positions() / static_cast<double>(job.split.calibration.size()) : 0;
    recipe.multiply_adds.push_back(positions * static_cast<double>(recipe.layers[index].weights.size()));
  }
}

const RoundedWeights* Recipe::weights_of(size_t layer, bool is_selected) const {
  if (is_selected) return &weights[layer];
  return weights[layer].format.bits == 4 ? &wider_weights[layer] : nullptr;
}

Selection Selection::of(const Recipe& recipe, std::vector<bool> layers) {
  Selection selection = {std::move(layers)};
  const auto is_quantized = [&](size_t layer) -> bool { return selection.layers[layer]; };
  for (const Activation& activation : recipe.activations) {
    selection.activations.push_back((activation.writer && is_quantized(*activation.writer)) ||
                                    std::ranges::any_of(activation.readers, is_quantized));
  }
  return selection;
}

}  // namespace nnferry::lossy::quant
