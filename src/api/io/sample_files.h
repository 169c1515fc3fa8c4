#pragma once

// Many samples on disk, or in memory.

#include <algorithm>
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

  bool empty() const { return path.empty() && feeds.empty(); }
};

// A folder of NumPy files or of test-data folders, or else of pictures, has a sample in each, in the order
// of their names. Any other path is one sample. Nothing is read before it is asked for.
class SampleFiles {
 public:
  explicit SampleFiles(Samples samples);

  size_t size() const { return std::max(paths_.size(), feeds_.size()); }
  RunFile at(size_t index) const;
  // Empty for an only sample.
  std::string name(size_t index) const;
  bool has_pictures() const;

 private:
  std::vector<std::string> paths_;
  std::vector<Feeds> feeds_;
};

// Fails unless they fit the model.
Feeds read_inputs(const Model& model, const std::vector<std::string>& unneeded, const RunFile& file);

// The inputs of the model as it is now. The first sample is checked at once, and the others when loaded.
GivenSamples read_samples(const LoadedModel& loaded, const Samples& samples);

// The graph's outputs in order, each omitted where the file lacks it. Fails if it has none, or any other.
std::vector<Datum> expected_outputs(const RunFile& file, const Graph& graph);

}  // namespace nnferry
