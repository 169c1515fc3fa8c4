#pragma once

// Files of arrays, each of which may hold many samples.

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "api/io/sample_files.h"
#include "api/io/samples/row_split.h"

namespace nnferry {

// Opens the files, and keeps the latest of those with many rows open. Any thread may use it.
class ArrayFiles {
 public:
  explicit ArrayFiles(SampleFiles files) : files_(std::move(files)) {}

  size_t size() const { return files_.size(); }
  // As in SampleFiles.
  std::string name(size_t index) const { return files_.name(index); }
  Error located(const Error& error, size_t index) const;

  // Of NumPy files, this reads only the headers. Without a graph, a test-data folder has no arrays.
  std::vector<ArrayShape> shapes(size_t index, const Graph* graph);
  Feeds arrays(size_t index, const Graph* graph, bool keeps_open);

 private:
  Feeds read(size_t index, const Graph* graph) const;

  SampleFiles files_;
  std::mutex mutex_;
  std::deque<std::pair<size_t, Feeds>> open_;
};

// One sample for each row of each file. The shapes of all files are checked at once.
GivenSamples samples_by_row(const LoadedModel& loaded, std::shared_ptr<ArrayFiles> files);

}  // namespace nnferry
