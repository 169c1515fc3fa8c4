#include "api/io/samples/array_samples.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/files/mapped_file.h"
#include "base/interrupt.h"
#include "base/text.h"

namespace nnferry {
namespace {

// Open files are mapped, whereas batches that a caller makes take memory.
constexpr size_t kMostOpenFiles = 64;
constexpr size_t kMostBatchesInMemory = 2;

struct RowLayout {
  std::vector<RowSplit> splits;  // one for each file
  Ints ends;                     // the number of samples up to and with each file

  // The file, and the sample's index in it.
  std::pair<size_t, int64_t> locate(size_t sample) const {
    const size_t file = std::ranges::upper_bound(ends, static_cast<int64_t>(sample)) - ends.begin();
    return {file, static_cast<int64_t>(sample) - (ends.at(file) - splits[file].count())};
  }
};

// Batches have one size, apart from the last. Files of many sizes rather hold one sample each, such as
// [frames, features].
void keep_irregular_files_whole(std::vector<RowSplit>& splits) {
  std::set<int64_t> counts;
  for (const RowSplit& split : splits) counts.insert(split.count());
  if (counts.size() <= 2 || !std::ranges::all_of(splits, &RowSplit::is_guess)) return;
  for (RowSplit& split : splits) split.keep_whole();
}

RowLayout layout_of(ArrayFiles& files, const Graph& graph) {
  RowLayout layout;
  for (size_t index = 0; index < files.size(); ++index) {
    poll_interrupt();
    try {
      layout.splits.emplace_back(files.shapes(index, &graph), graph);
    } catch (const Error& error) {
      throw files.located(error, index);
    }
  }
  keep_irregular_files_whole(layout.splits);
  int64_t total = 0;
  for (const RowSplit& split : layout.splits) layout.ends.push_back(total += split.count());
  if (total == 0)
    throw files.located({ErrorKind::kBadInput, layout.splits.front().shortfall(), "save more rows"}, 0);
  return layout;
}

}  // namespace

Error ArrayFiles::located(const Error& error, size_t index) const {
  const std::string path = files_.path(index);
  return path.empty() ? on_sample(error, name(index)) : error.at(printable(path));
}

Feeds ArrayFiles::read(size_t index, const Graph* graph) const {
  const std::string path = files_.path(index);
  std::error_code absent;
  if (std::filesystem::is_directory(path, absent))
    return graph != nullptr ? files_.at(index).values_for(*graph, Side::kInput) : Feeds();
  return path.empty() ? files_.at(index).arrays() : read_numpy_file(path, NumpyStorage::kMapped);
}

Feeds ArrayFiles::arrays(size_t index, const Graph* graph, bool keeps_open) {
  if (!keeps_open) return read(index, graph);
  const std::lock_guard lock(mutex_);  // held while reading, so that a file is unpacked only once
  const auto found = std::ranges::find(open_, index, &std::pair<size_t, Feeds>::first);
  if (found != open_.end()) return found->second;
  Feeds arrays = read(index, graph);
  if (open_.size() == (files_.path(index).empty() ? kMostBatchesInMemory : kMostOpenFiles)) open_.pop_front();
  if (!arrays.empty()) open_.emplace_back(index, arrays);
  return arrays;
}

std::vector<ArrayShape> ArrayFiles::shapes(size_t index, const Graph* graph) {
  // The only file may be a pipe, which cannot be read again.
  const bool is_only_file = size() == 1;
  const std::string path = files_.path(index);
  std::error_code absent;
  if (!is_only_file && std::filesystem::is_regular_file(path, absent)) {
    const Bytes contents = map_file(path);
    if (is_npz(contents.view)) return read_npz_shapes(contents);
  }
  return array_shapes(arrays(index, graph, is_only_file));
}

GivenSamples samples_by_row(const LoadedModel& loaded, std::shared_ptr<ArrayFiles> files) {
  const auto layout = std::make_shared<const RowLayout>(layout_of(*files, *loaded.model.graph));
  const auto name = [files, layout](size_t sample) {
    const auto [file, index] = layout->locate(sample);
    const RowSplit& split = layout->splits[file];
    const std::string of_file = files->name(file);
    if (!split.is_split()) return of_file;
    return split.name(index) + (of_file.empty() ? "" : " of " + of_file);
  };
  const auto load = [files, layout, name, model = ports_of(loaded.model),
                     labels = loaded.labels](size_t sample) {
    const auto [file, index] = layout->locate(sample);
    const RowSplit& split = layout->splits[file];
    try {
      const Feeds arrays = files->arrays(file, model->graph.get(), split.count() > 1 || files->size() == 1);
      return read_inputs(*model, labels, RunFile(split.sample(arrays, index)));
    } catch (const Error& error) {
      throw on_sample(error, name(sample));
    }
  };
  return {static_cast<size_t>(layout->ends.back()), load, name};
}

}  // namespace nnferry
