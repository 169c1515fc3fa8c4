#pragma once

// Inputs and outputs of a run on disk: an .npz, an .npy, a test-data folder or a picture.

#include <string>
#include <utility>
#include <vector>

#include "api/io/samples/picture_options.h"
#include "base/tensors/datum.h"
#include "ir/graph.h"

namespace nnferry {

struct Source;

enum class Side { kInput, kOutput };

// Where large arrays are kept. Mapped ones can be read a row at a time.
enum class NumpyStorage { kMemory, kMapped };

// The arrays of an .npz, or that of an .npy with an empty name.
Feeds read_numpy_file(const std::string& path, NumpyStorage storage);

// The inputs that the names of a file's arrays stand for, or null where there is none.
std::vector<const Port*> inputs_for_keys(const std::vector<std::string>& keys, const Graph& graph);

class RunFile {
 public:
  explicit RunFile(std::string path, PictureOptions pictures = {});
  // Feeds are treated as the arrays of an .npz are.
  explicit RunFile(Feeds feeds) : arrays_(std::move(feeds)) {}

  std::string label() const;  // for messages
  bool is_picture() const;
  bool has_raw_pixels() const { return is_picture() && !pictures_.normalizes(); }

  // What a NumPy file holds, under its own names; an .npy has an empty one. Nothing for a folder.
  const Feeds& arrays() const { return arrays_; }

  // The values under the names of the graph's inputs or outputs. An array of another numeric type than the
  // declared one is converted where nothing is lost but a float's last digits.
  Feeds values_for(const Graph& graph, Side side) const;

 private:
  std::string path_;
  bool is_folder_ = false;
  PictureOptions pictures_;
  Feeds arrays_;
};

// The path itself, or the outputs that lie in a test-data folder.
std::vector<std::string> output_files(const std::string& path);

// Fails if `write_outputs` cannot write that path, or would overwrite the model or a file in `read`. An empty
// path means that nothing is written.
void check_run_output(const std::string& path, const Graph& graph, const Source& source,
                      std::vector<std::string> read);
// `results` are in the order of the graph's outputs.
void write_outputs(const std::string& path, const Graph& graph, const std::vector<Datum>& results);

}  // namespace nnferry
