#pragma once

// Inputs and outputs of a run on disk: an .npz, an .npy or a test-data folder.

#include <optional>
#include <string>
#include <vector>

#include "base/datum.h"
#include "ir/graph.h"

namespace nnferry {

struct Source;

enum class Side { kInput, kOutput };

// Real inputs: in a file, or else in memory.
struct Samples {
  std::string path;
  std::optional<Feeds> feeds;  // used instead of `path`

  bool empty() const { return path.empty() && !feeds; }
};

class RunFile {
 public:
  explicit RunFile(std::string path);
  // Feeds are treated as the arrays of an .npz are.
  explicit RunFile(const Samples& samples);

  // What a NumPy file holds, under its own names; an .npy has an empty one. Nothing for a folder.
  const Feeds& arrays() const { return arrays_; }

  // The values under the names of the graph's inputs or outputs. An array of another numeric type than the
  // declared one is converted where nothing is lost but a float's last digits.
  Feeds values_for(const Graph& graph, Side side) const;

 private:
  std::string path_;
  bool is_folder_ = false;
  Feeds arrays_;
};

// The path itself, or the outputs that lie in a test-data folder.
std::vector<std::string> output_files(const std::string& path);

// Fails unless `write_outputs` can serve that path, and spares the model and the files in `read`. An empty
// path means that nothing is written.
void check_run_output(const std::string& path, const Graph& graph, const Source& source,
                      std::vector<std::string> read);
// `results` are in the order of the graph's outputs.
void write_outputs(const std::string& path, const Graph& graph, const std::vector<Datum>& results);

// The value as a NumPy file holds it. ZipMap's list of maps is one array of [rows, sorted keys].
Tensor as_array(const Datum& datum);

}  // namespace nnferry
