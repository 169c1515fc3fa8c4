#include "api/io/sample_files.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "api/io/pictures.h"
#include "api/report_parts.h"
#include "base/near_names.h"
#include "base/tensors/feed_index.h"
#include "base/text.h"
#include "formats/onnx/test_data.h"
#include "interp/feeds.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

bool holds_test_data(const std::string& folder) {
  return !test_data_files(folder, "input").empty() || !test_data_files(folder, "output").empty();
}

// Without hidden ones, such as macOS's "._a.npz". Shorter names go first, so that 9 comes before 10.
std::vector<fs::directory_entry> sorted_entries(const fs::path& folder) {
  std::map<std::pair<size_t, std::string>, fs::directory_entry> by_name;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('.')) by_name.emplace(std::pair(entry.path().stem().string().size(), name), entry);
  }
  std::vector<fs::directory_entry> entries;
  for (const auto& [key, entry] : by_name) entries.push_back(entry);
  return entries;
}

// `visited` keeps links from leading to a folder twice.
void add_pictures(const fs::path& folder, std::set<fs::path>& visited, std::vector<std::string>& paths) {
  std::error_code unreadable;
  if (!visited.insert(fs::canonical(folder, unreadable)).second) return;
  const std::vector<fs::directory_entry> entries = sorted_entries(folder);
  const size_t before = paths.size();
  for (const fs::directory_entry& entry : entries) {
    if (!entry.is_directory(unreadable) && names_picture(entry.path())) paths.push_back(entry.path());
  }
  if (paths.size() > before) return;  // folders beside pictures rather hold thumbnails or masks
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_directory(unreadable)) add_pictures(entry.path(), visited, paths);
  }
}

std::vector<std::string> array_files_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : sorted_entries(folder)) {
    const std::string extension = lowercase(entry.path().extension().string());
    if (entry.is_directory(unreadable) ? holds_test_data(entry.path())
                                       : extension == ".npz" || extension == ".npy")
      paths.push_back(entry.path());
  }
  return paths;
}

// Arrays go first, unless options show that the pictures are meant. The arrays may then be their labels.
std::vector<std::string> samples_in(const std::string& folder, const PictureOptions& options) {
  std::vector<std::string> arrays = array_files_in(folder);
  if (!arrays.empty() && !options.any_given()) return arrays;
  std::set<fs::path> visited;
  std::vector<std::string> pictures;
  add_pictures(folder, visited, pictures);
  return pictures.empty() ? arrays : pictures;
}

}  // namespace

std::shared_ptr<const Model> ports_of(const Model& model) {
  auto copy = std::make_shared<Model>();
  Graph& graph = *copy->graph;
  copy->ir_version = model.ir_version;
  for (const Port& port : model.graph->inputs()) {
    Value* input = graph.add_value(port.value->name());
    if (port.value->has_initializer()) graph.set_initializer(input, StoredTensor{});
    graph.add_input(input, port.declared);
  }
  for (const Port& port : model.graph->outputs())
    graph.add_output(graph.add_value(port.value->name()), port.declared);
  return copy;
}

SampleFiles::SampleFiles(Samples samples) : pictures_(std::move(samples.pictures)) {
  if (samples.count > 0) {
    count_ = samples.count;
    load_ = std::move(samples.load);
  } else if (!samples.feeds.empty()) {
    count_ = samples.feeds.size();
    load_ = [feeds = std::move(samples.feeds)](size_t index) { return feeds.at(index); };
  } else if (!samples.path.empty()) {
    std::error_code absent;
    if (fs::is_directory(samples.path, absent) && !holds_test_data(samples.path)) {
      folder_ = samples.path;
      paths_ = samples_in(folder_, pictures_);
      is_folder_without_samples_ = paths_.empty();
    }
    if (paths_.empty()) paths_ = {samples.path};
  }
  if (const std::optional<Option> option = pictures_.any_given()) {
    require(has_pictures(), "{} is for pictures, but {} names none; leave it out, or give pictures", *option,
            Option::kInputs);
    check_picture_options(pictures_);
  }
}

RunFile SampleFiles::at(size_t index) const {
  return load_ ? RunFile(load_(index)) : RunFile(paths_.at(index), pictures_);
}

std::string SampleFiles::name(size_t index) const {
  if (size() == 1) return "";
  if (load_) return fmt::format("sample {}", index);
  return quote(fs::path(paths_.at(index)).lexically_relative(folder_).string());
}

bool SampleFiles::has_pictures() const { return !paths_.empty() && names_picture(paths_.front()); }

std::string_view SampleFiles::assumption(const Graph& graph) const {
  return has_pictures() ? PictureReader(graph, pictures_, paths_.front()).assumption() : "";
}

Feeds read_inputs(const Model& model, const std::vector<std::string>& unneeded, const RunFile& file) {
  Feeds inputs = file.values_for(*model.graph, Side::kInput);
  std::erase_if(inputs,
                [&](const NamedDatum& input) { return std::ranges::count(unneeded, input.name) > 0; });
  check_feeds(model, inputs);
  return inputs;
}

GivenSamples read_samples(const LoadedModel& loaded, const Samples& samples) {
  SampleFiles files(samples);
  return samples.empty() ? GivenSamples() : samples_from(loaded, std::move(files), nullptr);
}

GivenSamples samples_from(const LoadedModel& loaded, SampleFiles sample_files, const RunFile* first_file) {
  const auto files = std::make_shared<const SampleFiles>(std::move(sample_files));
  const auto load = [files, model = ports_of(loaded.model), unneeded = loaded.labels](size_t index,
                                                                                      const RunFile* file) {
    try {
      return read_inputs(*model, unneeded, file != nullptr ? *file : files->at(index));
    } catch (const Error& error) {
      throw on_sample(error, files->name(index));
    }
  };
  const Feeds first = load(0, first_file);
  return {files->size(), [first, load](size_t index) { return index == 0 ? first : load(index, nullptr); },
          [files](size_t index) { return files->name(index); }, files->assumption(*loaded.model.graph)};
}

std::vector<Datum> expected_outputs(const RunFile& file, const Graph& graph) {
  const Feeds expected = file.values_for(graph, Side::kOutput);
  require(!expected.empty(), "{} holds no outputs to compare with", file.label());
  const std::vector<std::string> names = output_names(graph);
  const std::set<std::string_view> known(names.begin(), names.end());
  for (const NamedDatum& value : expected) {
    if (known.contains(value.name)) continue;
    const std::string suggestion = suggest_names(value.name, names);
    fail("{} holds {}, which is not an output; the outputs are {}{}", file.label(), quote(value.name),
         quoted_list(names), suggestion.empty() ? "" : "; " + suggestion);
  }
  const FeedIndex by_name(expected);
  std::vector<Datum> ordered;
  for (const std::string& name : names)
    ordered.push_back(by_name.find(name) != nullptr ? *by_name.find(name) : Datum());
  return ordered;
}

}  // namespace nnferry
