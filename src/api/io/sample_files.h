#pragma once

// Many samples on disk, or in memory.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "api/io/model_file.h"
#include "api/io/run_files.h"
#include "verify/samples/sample_loop.h"

namespace nnferry {

// Real inputs, or recorded outputs.
struct Samples {
  std::string path;
  std::vector<Feeds> feeds;  // used instead of `path`
  PictureOptions pictures;
  // Or instead of both, samples that are made when they are needed, on any thread.
  size_t count = 0;
  std::function<Feeds(size_t index)> load;

  bool empty() const { return path.empty() && feeds.empty() && count == 0; }
};

// A folder of NumPy files or of test-data folders, or else of pictures, has a sample in each, in the order
// of their names. Pictures may also be in subfolders. Any other path is one sample. Nothing is read before it
// is asked for.
class SampleFiles {
 public:
  // Fails if the picture options are wrong, or are given without pictures.
  explicit SampleFiles(Samples samples);

  size_t size() const { return load_ ? count_ : paths_.size(); }
  RunFile at(size_t index) const;
  // Empty if there is only one sample.
  std::string name(size_t index) const;
  // Empty for a sample in memory.
  std::string path(size_t index) const { return load_ ? "" : paths_.at(index); }
  bool has_pictures() const;
  bool is_folder_without_samples() const { return is_folder_without_samples_; }
  // As in GivenSamples.
  std::string_view assumption(const Graph& graph) const;

 private:
  std::string folder_;
  std::vector<std::string> paths_;
  size_t count_ = 0;
  std::function<Feeds(size_t index)> load_;  // instead of `paths_`
  PictureOptions pictures_;
  bool is_folder_without_samples_ = false;
};

// A model with only the inputs and outputs, so that files can still be read after the real model has changed.
std::shared_ptr<const Model> ports_of(const Model& model);

// Fails unless they fit the model.
Feeds read_inputs(const Model& model, const std::vector<std::string>& unneeded, const RunFile& file);

// Samples for the inputs that the model has now. The first is checked at once, and the others when they are
// loaded.
GivenSamples read_samples(const LoadedModel& loaded, const Samples& samples);
// The same. `first_file` is the first of the samples if the caller has read it already, or else null.
GivenSamples samples_from(const LoadedModel& loaded, SampleFiles sample_files, const RunFile* first_file);

// The graph's outputs in order, each omitted if the file lacks it. Fails if the file has none of them, or has
// an unknown name.
std::vector<Datum> expected_outputs(const RunFile& file, const Graph& graph);

}  // namespace nnferry
