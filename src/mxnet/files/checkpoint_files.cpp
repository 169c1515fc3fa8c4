#include "mxnet/files/checkpoint_files.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/files/mapped_file.h"
#include "base/text.h"
#include "formats/archive/archive.h"

namespace nnferry::mxnet {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::string, Bytes>;

constexpr std::string_view kSymbolSuffix = "-symbol.json";

// Archives made on macOS have a hidden "._NAME" beside each file.
bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

bool is_json(const std::string& name) { return lowercase(name).ends_with(".json"); }

bool is_graph(const std::string& name, std::string_view contents) {
  const auto has = [&](std::string_view key) { return contents.find(key) != std::string_view::npos; };
  return lowercase(name).ends_with(kSymbolSuffix) || (is_json(name) && has("\"nodes\"") && has("\"heads\""));
}

// Sorted; none if the folder cannot be listed.
std::vector<std::string> files_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

std::string listing(const std::vector<std::string>& names) {
  constexpr size_t kMaxListed = 20;
  std::vector<std::string> quoted;
  for (const std::string& name : names) {
    if (quoted.size() < kMaxListed) quoted.push_back(quote(name));
  }
  if (names.size() > kMaxListed) quoted.push_back(fmt::format("and {} more", names.size() - kMaxListed));
  return join(quoted);
}

std::vector<std::string> graphs_among(const Files& files) {
  std::vector<std::string> graphs;
  for (const auto& [name, contents] : files) {
    if (!is_hidden(name) && is_graph(name, contents.view)) graphs.push_back(name);
  }
  return graphs;
}

// For a folder or archive without an MXNet graph: fails with a specific message if the file names reveal
// another format.
void reject_without_graph(const std::vector<std::string>& names) {
  const auto has = [&](std::string_view end) {
    return std::ranges::any_of(names,
                               [&](const std::string& name) { return lowercase(name).ends_with(end); });
  };
  if (has(".onnx")) return;
  require(!has("saved_model.pb"), "it is a TensorFlow SavedModel; convert it to ONNX with tf2onnx");
  require(!has(".safetensors") && !has("pytorch_model.bin"),
          "it holds PyTorch or safetensors weights and no graph; export their model with torch.onnx.export");
  require(!has(".params"),
          "it holds no MXNet graph, only {}; add the -symbol.json file, which for Gluon weights the block's "
          "export() writes",
          listing(names));
}

// The name of the only graph. `first_step` is put at the start of the advice in error messages.
std::string only_graph(const Files& files, const std::vector<std::string>& names,
                       std::string_view first_step) {
  const std::vector<std::string> graphs = graphs_among(files);
  require(!names.empty(), "it holds no files");
  if (graphs.empty()) reject_without_graph(names);
  require(!graphs.empty(), "it holds no MXNet graph, only {}; {}name an ONNX file or a -symbol.json file",
          listing(names), first_step);
  require(graphs.size() == 1, "it is ambiguous, since it holds {} graphs: {}; {}name one of them",
          graphs.size(), listing(graphs), first_step);
  return graphs.front();
}

// SageMaker's built-in algorithms put a ZIP archive, "model_algo-1", into the tar archive.
void open_inner_archives(Files& files, int64_t allowance) {
  for (const auto& file : files) allowance -= std::ssize(file.second.view);
  Files inner;
  for (const auto& [name, contents] : files) {
    if (!is_npz(contents.view)) continue;
    for (auto& [member, bytes] : unpack_archive(contents, allowance)) {
      allowance -= std::ssize(bytes.view);
      inner[(fs::path(name) / member).string()] = std::move(bytes);
    }
  }
  files.merge(inner);
}

}  // namespace

CheckpointFiles CheckpointFiles::in_folder(const std::string& path) {
  const std::vector<std::string> names = files_in(path);
  Files candidates;
  for (const std::string& name : names) {
    std::error_code error;
    const fs::path file = fs::path(path) / name;
    if (is_json(name) && fs::is_regular_file(file, error)) candidates[name] = map_file(file.string());
  }
  const std::string graph = only_graph(candidates, names, "");
  CheckpointFiles checkpoint(candidates.at(graph), (fs::path(path) / graph).string());
  checkpoint.is_only_graph_ = true;
  return checkpoint;
}

CheckpointFiles CheckpointFiles::in_archive(const Bytes& contents, const std::string& path) {
  Files files = unpack_archive(contents);
  if (graphs_among(files).empty()) open_inner_archives(files, unpack_limit(contents.view));
  std::vector<std::string> names;
  for (const auto& file : files) names.push_back(file.first);
  const std::string graph = only_graph(files, names, "unpack it and ");

  CheckpointFiles checkpoint(files.at(graph), (fs::path(path) / graph).string());
  checkpoint.is_only_graph_ = true;
  checkpoint.max_unpacked_bytes_ = unpack_limit(contents.view);
  checkpoint.members_.emplace();
  for (const auto& [name, bytes] : files) {
    if (fs::path(name).parent_path() == fs::path(graph).parent_path())
      checkpoint.members_->emplace(fs::path(name).filename().string(), bytes);
  }
  return checkpoint;
}

std::string CheckpointFiles::prefix() const {
  const std::string file = fs::path(path_).filename().string();
  return lowercase(file).ends_with(kSymbolSuffix) ? file.substr(0, file.size() - kSymbolSuffix.size())
                                                  : fs::path(file).stem().string();
}

std::vector<std::string> CheckpointFiles::names() const {
  std::vector<std::string> names;
  if (members_) {
    for (const auto& member : *members_) names.push_back(member.first);
  } else if (!path_.empty()) {  // a graph in memory has no folder
    names = files_in(fs::path(path_).parent_path());
  }
  std::erase_if(names, [](const std::string& name) { return name.starts_with("._"); });
  return names;
}

std::string CheckpointFiles::path_of(const std::string& name) const {
  return (fs::path(path_).parent_path() / name).string();
}

Bytes CheckpointFiles::read(const std::string& name) const {
  return members_ ? members_->at(name) : map_file(path_of(name));
}

}  // namespace nnferry::mxnet
