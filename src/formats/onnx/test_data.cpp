#include "formats/onnx/test_data.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <list>
#include <map>
#include <set>

#include "base/error.h"
#include "base/files/pipe_cache.h"
#include "base/process/signal_hold.h"
#include "base/tensors/feed_index.h"
#include "base/text.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

using NumberedPorts = std::vector<const Port*>;

NumberedPorts number_ports(std::string_view prefix, std::span<const Port> ports) {
  NumberedPorts numbered;
  for (const Port& port : ports) numbered.push_back(&port);
  if (prefix == "input") {
    std::ranges::stable_sort(numbered, {}, [](const Port* port) { return port->value->has_initializer(); });
  }
  return numbered;
}

std::string file_name(std::string_view prefix, size_t number) {
  return fmt::format("{}_{}.pb", prefix, number);
}

std::optional<size_t> number_in(const fs::path& file, std::string_view prefix) {
  const std::string stem = file.stem();
  const std::optional<int64_t> number = parse_integer(stem.substr(stem.rfind('_') + 1));
  if (!number || lowercase(file.filename().string()) != file_name(prefix, *number)) return std::nullopt;
  return *number;
}

std::multimap<size_t, std::string> numbered_files(const std::string& folder, std::string_view prefix) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  require(!error, "cannot read the folder {}: {}", quote(folder), error.message());
  std::multimap<size_t, std::string> files;
  for (const fs::directory_entry& entry : entries) {
    if (const auto number = number_in(entry.path(), prefix)) files.emplace(*number, entry.path());
  }
  return files;
}

// The position in `ports` that a file is for. A graph may list one name as two outputs.
size_t position_of(const std::string& path, size_t number, const NumberedPorts& ports) {
  const std::string name = read_value_name(path);
  const auto has_name = [&](const Port* port) { return port->value->name() == name; };
  if (number < ports.size() && has_name(ports[number])) return number;
  const auto named = std::ranges::find_if(ports, has_name);
  return named != ports.end() ? named - ports.begin() : number;
}

void write_numbered_files(const std::string& folder, std::string_view prefix, const Feeds& feeds,
                          const NumberedPorts& ports) {
  constexpr size_t kMaxOpenFiles = 64;
  const std::vector<std::string> old_paths = test_data_files(folder, prefix);
  std::set<std::string> stale(old_paths.begin(), old_paths.end());
  const FeedIndex index(feeds);
  std::list<AtomicFile> files;
  std::vector<AtomicFile*> written;
  for (size_t number = 0; number < ports.size(); ++number) {
    const Port& port = *ports[number];
    const Datum* datum = index.find(port.value->name());
    if (datum == nullptr) continue;
    const std::string path = fs::path(folder) / file_name(prefix, number);
    stale.erase(path);
    written.push_back(&files.emplace_back(path));
    write_value(files.back(), port.value->name(), *datum, port.declared.type);
    if (files.size() > kMaxOpenFiles) files.back().finish();
  }
  for (const std::string& path : stale)
    require(!fs::is_directory(path), "cannot remove the stale {}: it is a folder", quote(path));
  commit_together(written, {stale.begin(), stale.end()});
}

}  // namespace

Feeds read_test_data(const std::string& folder, std::string_view prefix, std::span<const Port> ports) {
  const PipeCache pipes;
  const NumberedPorts numbered = number_ports(prefix, ports);
  std::map<size_t, std::string> file_at;
  for (const auto& [number, path] : numbered_files(folder, prefix)) {
    const size_t position = position_of(path, number, numbered);
    require(position < ports.size(), "{} is one file too many: the model has {}", quote(path),
            counted(std::ssize(ports), prefix));
    const auto [entry, is_first] = file_at.emplace(position, path);
    require(is_first, "{} and {} are both for {} {}", quote(entry->second), quote(path), prefix,
            quote(numbered[position]->value->name()));
  }
  Feeds feeds;
  for (const auto& [position, path] : file_at) {
    const Port& port = *numbered[position];
    feeds.push_back({port.value->name(), read_value_file(path, port.declared.type)});
  }
  return feeds;
}

void write_test_data(const std::string& folder, std::string_view prefix, const Feeds& feeds,
                     std::span<const Port> ports) {
  const SignalHold hold;
  std::error_code error;
  std::vector<fs::path> new_folders;
  for (fs::path path = folder; path.has_relative_path() && !fs::exists(fs::symlink_status(path, error));
       path = path.parent_path()) {
    new_folders.push_back(path);
  }
  try {
    fs::create_directories(folder, error);
    require(!error, "cannot create the folder {}: {}", quote(folder), error.message());
    write_numbered_files(folder, prefix, feeds, number_ports(prefix, ports));
  } catch (...) {
    for (const fs::path& path : new_folders) rmdir(path.c_str());
    throw;
  }
}

std::vector<std::string> test_data_files(const std::string& folder, std::string_view prefix) {
  std::vector<std::string> paths;
  for (const auto& [number, path] : numbered_files(folder, prefix)) paths.push_back(path);
  return paths;
}

}  // namespace nnferry
