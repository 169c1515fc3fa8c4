#include "api/io/run_files.h"

#include <algorithm>
#include <filesystem>
#include <unordered_map>
#include <unordered_set>

#include "api/io/overwrite_guard.h"
#include "api/io/pictures.h"
#include "base/error.h"
#include "base/files/atomic_file.h"
#include "base/files/mapped_file.h"
#include "base/text.h"
#include "formats/failed_download.h"
#include "formats/numpy/npy.h"
#include "formats/numpy/npz.h"
#include "formats/onnx/test_data.h"
#include "verify/outputs/compare.h"

namespace nnferry {
namespace {

bool is_number(DType dtype) { return is_float(dtype) || is_integer(dtype) || dtype == DType::kBool; }

// NumPy makes float64 and int64 unless told otherwise, and lacks the narrow types.
Tensor converted(const Tensor& array, const Port& port, Side side) {
  const DType declared = Fact::declared(port.declared.type).dtype;
  if (array.dtype() == declared || !is_number(array.dtype()) || !is_number(declared)) return array;
  const Tensor result = array.cast(declared);
  const bool may_round = is_float(array.dtype()) && is_float(declared);
  const Tolerance allowed = may_round ? default_tolerance(declared) : Tolerance{};
  const bool survives = compare(array.cast(DType::kDouble), result.cast(DType::kDouble), allowed).agrees();
  require(survives || !may_round || side == Side::kOutput,
          "input {} is given as {}, with numbers too small or too large for the {} that the model takes; "
          "scale them, or save them in that type",
          quote(port.value->name()), name_of(array.dtype()), name_of(declared));
  return survives ? result : array;
}

// An .npy has no name, and numpy.savez calls its positional arguments arr_0, arr_1...
std::optional<int64_t> position_in(const std::string& key) {
  if (key.empty()) return 0;
  return key.starts_with("arr_") ? parse_integer(key.substr(4)) : std::nullopt;
}

// The inputs or outputs that the keys of a file stand for.
class PortsByKey {
 public:
  PortsByKey(const std::vector<Port>& ports, Side side) : side_(side) {
    for (const Port& port : ports) {
      named_.emplace(port.value->name(), &port);
      if (side == Side::kOutput || !port.value->has_initializer()) positional_.push_back(&port);
    }
  }

  const Port* find(const std::string& key) const {
    if (named_.contains(key)) return named_.at(key);
    require(!key.empty() || positional_.size() == 1,
            "an .npy file holds one array, but the model has {}; use an .npz file keyed by their names",
            counted(std::ssize(positional_), side_ == Side::kInput ? "input" : "output"));
    const int64_t position = position_in(key).value_or(-1);
    return position >= 0 && position < std::ssize(positional_) ? positional_[position] : nullptr;
  }

 private:
  Side side_;
  std::unordered_map<std::string_view, const Port*> named_;
  std::vector<const Port*> positional_;
};

std::string extension_of(const std::string& path) {
  return lowercase(std::filesystem::path(path).extension().string());
}

bool is_folder(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_directory(path, absent);
}

}  // namespace

Feeds read_numpy_file(const std::string& path, NumpyStorage storage) {
  const Bytes contents = map_file(path);
  const bool is_mapped = storage == NumpyStorage::kMapped;
  try {
    if (is_npz(contents.view)) return is_mapped ? map_npz(contents) : read_npz(contents);
    if (!is_npy(contents.view)) reject_failed_download(contents.view);
    require(is_npy(contents.view),
            "it is no .npz file, .npy file or test-data folder; save the arrays with numpy.savez");
    return {{"", is_mapped ? map_npy(contents) : read_npy(contents)}};
  } catch (const Error& error) {
    throw error.at(printable(path));
  }
}

std::vector<const Port*> inputs_for_keys(const std::vector<std::string>& keys, const Graph& graph) {
  const PortsByKey ports_by_key(graph.inputs(), Side::kInput);
  std::vector<const Port*> inputs;
  for (const std::string& key : keys) inputs.push_back(ports_by_key.find(key));
  return inputs;
}

bool RunFile::is_picture() const { return !is_folder_ && names_picture(path_); }

std::string RunFile::label() const { return path_.empty() ? "the sample" : quote(path_); }

RunFile::RunFile(std::string path, PictureOptions pictures)
    : path_(std::move(path)), is_folder_(is_folder(path_)), pictures_(std::move(pictures)) {
  if (!is_folder_ && !is_picture()) arrays_ = read_numpy_file(path_, NumpyStorage::kMemory);
}

Feeds RunFile::values_for(const Graph& graph, Side side) const {
  const std::vector<Port>& ports = side == Side::kInput ? graph.inputs() : graph.outputs();
  if (is_picture()) {
    require(side == Side::kInput, "{} is a picture, not a recording of outputs", label());
    return PictureReader(graph, pictures_, path_).read({&path_, 1});
  }
  if (is_folder_) return read_test_data(path_, side == Side::kInput ? "input" : "output", ports);
  const PortsByKey ports_by_key(ports, side);
  std::unordered_set<const Value*> given;
  Feeds values;
  try {
    for (const NamedDatum& array : arrays_) {
      const Port* port = ports_by_key.find(array.name);
      if (port == nullptr) {
        values.push_back(array);
        continue;
      }
      require(given.insert(port->value).second, "it gives {} twice", quote(port->value->name()));
      const bool is_tensor = array.datum.kind() == Kind::kTensor;
      values.push_back(
          {port->value->name(), is_tensor ? converted(array.datum.tensor(), *port, side) : array.datum});
    }
  } catch (const Error& error) {
    throw error.at(printable(path_));
  }
  return values;
}

std::vector<std::string> output_files(const std::string& path) {
  if (!is_folder(path)) return {path};
  return test_data_files(path, "output");
}

void check_run_output(const std::string& path, const Graph& graph, const Source& source,
                      std::vector<std::string> read) {
  if (path.empty()) return;
  const std::string extension = extension_of(path);
  require(extension.empty() || extension == ".npz" || extension == ".npy" || is_folder(path),
          "cannot tell the format of {} from its name; end it in .npz or .npy, or name a folder without an "
          "extension",
          quote(path));
  require(extension != ".npy" || graph.outputs().size() == 1,
          "an .npy file holds one array, but the model has {} outputs; name an .npz file",
          graph.outputs().size());
  read.push_back(file_of(source));
  for (const std::string& file : output_files(path)) require_safe_output(file, source, read);
}

void write_outputs(const std::string& path, const Graph& graph, const std::vector<Datum>& results) {
  Feeds outputs;
  for (size_t position = 0; position < results.size(); ++position)
    outputs.push_back({graph.output(position)->name(), results[position]});
  const std::string extension = extension_of(path);
  if (extension != ".npz" && extension != ".npy" && !is_stream(path))
    return write_test_data(path, "output", outputs, graph.outputs());
  Feeds arrays;
  std::unordered_set<std::string_view> names;
  for (const NamedDatum& output : outputs) {
    try {
      if (names.insert(output.name).second) arrays.push_back({output.name, as_array(output.datum)});
    } catch (const Error& error) {
      throw error.at("output " + quote(output.name));
    }
  }
  if (extension == ".npy") return write_npy(path, arrays.front().datum.tensor());
  write_npz(path, arrays);
}

}  // namespace nnferry
