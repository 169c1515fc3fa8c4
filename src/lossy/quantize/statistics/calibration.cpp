#include "lossy/quantize/statistics/calibration.h"

#include <algorithm>
#include <functional>
#include <map>

#include "base/progress.h"
#include "lossy/observer.h"

namespace nnferry::lossy::quant {
namespace {

// With 4 bits the weights cause all of the error, so more is spent on rounding them.
struct Effort {
  int64_t largest_block;
  int64_t rows_per_sample;
};
constexpr Effort kEffortFor4Bits = {2048, 512};
constexpr Effort kEffortFor8Bits = {288, 64};
constexpr int64_t kMostBytesOfMoments = int64_t{512} << 20;

std::vector<std::shared_ptr<InputMoments>> moments_for(const CalibrationJob& job) {
  Effort effort = job.scheme.weight_bits == 4 ? kEffortFor4Bits : kEffortFor8Bits;
  const auto bytes_with = [&](int64_t largest_block) {
    int64_t floats = 0;
    for (const Layer& layer : job.layers) {
      if (layer.input() != nullptr)
        floats += layer.groups * layer.columns() * std::min(layer.columns(), largest_block);
    }
    return floats * int64_t{sizeof(float)};
  };
  while (effort.largest_block > 1 && bytes_with(effort.largest_block) > kMostBytesOfMoments)
    effort.largest_block /= 2;

  std::vector<std::shared_ptr<InputMoments>> moments;
  std::map<const Value*, std::shared_ptr<InputMoments>> of_products;  // queries, keys and values share theirs
  for (const Layer& layer : job.layers) {
    std::shared_ptr<InputMoments>& own = moments.emplace_back();
    if (layer.kind == Layer::Kind::kTable) continue;
    if (layer.kind == Layer::Kind::kProduct) own = of_products[layer.input()];
    if (!own) own = std::make_shared<InputMoments>(layer, effort.largest_block, effort.rows_per_sample);
    if (layer.kind == Layer::Kind::kProduct) of_products[layer.input()] = own;
  }
  return moments;
}

class Recorder {
 public:
  Recorder(const CalibrationJob& job, Statistics& statistics) : names_(job.measured.names()) {
    for (size_t index = 0; index < job.activations.size(); ++index) {
      const Activation& activation = job.activations[index];
      if (activation.leader) continue;
      Folds& folds = statistics.histograms[index].emplace(
          Folds{ChannelHistograms(activation.channels), ChannelHistograms(activation.channels)});
      watch(activation.value,
            [&](const Tensor& tensor, size_t fold) { folds[fold].add(tensor, activation.channel_axis); });
    }
    for (size_t index = 0; index < job.layers.size(); ++index) {
      InputMoments* moments = statistics.moments[index].get();
      if (moments == nullptr || std::ranges::count(moments_, moments) > 0) continue;
      moments_.push_back(moments);
      watch(job.layers[index].input(),
            [moments](const Tensor& tensor, size_t /*fold*/) { moments->add(tensor); });
    }
  }

  // The measured values come first.
  const std::vector<std::string>& names() const { return names_; }

  void record(const std::vector<Datum>& values, size_t fold, runtime::ThreadPool& pool) {
    pool.parallel_for(std::ssize(watchers_), [&](int64_t index) {
      watchers_[index].record(values[watchers_[index].position].tensor(), fold);
    });
  }

  void finish(runtime::ThreadPool& pool) {
    pool.parallel_for(std::ssize(moments_), [&](int64_t index) { moments_[index]->finish(); });
  }

 private:
  using Record = std::function<void(const Tensor&, size_t fold)>;
  struct Watcher {
    size_t position;  // among the names
    Record record;
  };

  void watch(const Value* value, Record record) {
    const auto position = static_cast<size_t>(std::ranges::find(names_, value->name()) - names_.begin());
    if (position == names_.size()) names_.push_back(value->name());
    watchers_.push_back({position, std::move(record)});
  }

  std::vector<std::string> names_;
  std::vector<Watcher> watchers_;
  std::vector<InputMoments*> moments_;
};

std::vector<Datum> run_sample(const Session& session, const GivenSamples& samples, size_t sample) {
  const Feeds inputs = samples.load(sample);
  try {
    return session.run(inputs);
  } catch (const Error& error) {
    throw on_sample(error, samples.name ? samples.name(sample) : "");
  }
}

}  // namespace

Statistics gather_statistics(const CalibrationJob& job, Judge& judge, runtime::ThreadPool& pool) {
  const SampleSplit& split = job.split;
  Progress progress("calibrating", std::ssize(split.calibration) + std::ssize(split.held_out));
  Statistics statistics = {std::vector<std::optional<Folds>>(job.activations.size()), moments_for(job)};
  Recorder recorder(job, statistics);
  const Session session = observe(job.model, recorder.names(), pool.threads());
  const auto run = [&](size_t sample, bool will_be_compared) {
    const std::vector<Datum> values = run_sample(session, job.samples, sample);
    judge.learn(sample, {values.begin(), values.begin() + std::ssize(job.measured.values)}, will_be_compared);
    progress.advance();
    return values;
  };
  for (const size_t sample : split.held_out) run(sample, true);
  for (size_t position = 0; position < split.calibration.size(); ++position)
    recorder.record(run(split.calibration[position], position < kMostSearchSamples), position % 2, pool);
  recorder.finish(pool);
  return statistics;
}

}  // namespace nnferry::lossy::quant
