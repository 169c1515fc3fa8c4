#include "api/io/overwrite_guard.h"

#include <filesystem>

#include "base/error.h"
#include "base/files/atomic_file.h"
#include "base/text.h"
#include "formats/onnx/data_files.h"
#include "mxnet/files/weights.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

void require_not_input(const std::string& path, const std::string& input) {
  require(is_stream(path) || !replaces(path, input),
          "cannot write {}: it is also read, as {}; name another output", quote(path), quote(input));
}

// The files in which a checkpoint without --params may keep its weights.
std::vector<std::string> weights_beside(const Source& source) {
  const std::string input = file_of(source);
  std::error_code missing;
  const bool is_folder = fs::is_directory(input, missing);
  if (!source.params_path.empty() || !(is_folder || lowercase(input).ends_with(".json"))) return {};
  const mxnet::CheckpointFiles files({}, is_folder ? input + "/" : input);
  std::vector<std::string> paths;
  for (const std::string& name : files.names()) {
    if (is_folder ? lowercase(name).ends_with(".params") : mxnet::epoch_of(name, files.prefix()).has_value())
      paths.push_back(files.path_of(name));
  }
  return paths;
}

bool links_to(const std::string& link, const std::string& path) {
  return replaces(path, link) && !replaces(link, path);
}

}  // namespace

std::string file_of(const Source& source) { return source.model ? source.model->origin : source.path; }

void require_safe_output(const std::string& path, const Source& source,
                         const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) require_not_input(path, input);
  require_not_input(path, source.params_path);
  require_not_data_of(file_of(source), path);
  for (const std::string& weights : weights_beside(source)) {
    if (links_to(weights, path)) require_not_input(path, weights);
  }
}

void require_safe_checkpoint_output(const std::string& symbol_path, const std::string& params_path,
                                    const Source& source, const std::string& samples_path) {
  const std::string input = file_of(source);
  require_safe_output(symbol_path, source, {samples_path});
  if (!replaces(symbol_path, input)) require_safe_output(params_path, source, {input, samples_path});
  for (const std::string& weights : weights_beside(source)) {
    require(!links_to(input, symbol_path) || replaces(params_path, weights),
            "cannot write {}: {} links to it, and would no longer fit its weights {}; name another output",
            quote(symbol_path), quote(input), quote(weights));
  }

  std::error_code missing;
  const mxnet::CheckpointFiles files({}, symbol_path);
  const std::string other_graph = files.path_of(files.prefix() + ".json");
  const bool has_no_own_graph =
      fs::is_regular_file(params_path, missing) && !fs::exists(symbol_path, missing);
  for (const std::string& graph : {other_graph, input}) {
    const bool is_beside = graph == other_graph || fs::equivalent(graph, files.path_of("."), missing);
    require(!has_no_own_graph || !is_beside || !fs::exists(graph, missing),
            "cannot write {}: it may hold the weights of {}; name another output", quote(params_path),
            quote(graph));
  }
  for (const std::string& name : files.names()) {
    require(mxnet::epoch_of(name, files.prefix()).value_or(0) <= 0,
            "cannot write {}: {} would pass for its weights; name another output, or move that file",
            quote(symbol_path), quote(files.path_of(name)));
  }
}

}  // namespace nnferry
