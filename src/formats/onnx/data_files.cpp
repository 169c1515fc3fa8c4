#include "formats/onnx/data_files.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/files/atomic_file.h"
#include "base/files/mapped_file.h"
#include "base/text.h"
#include "formats/onnx/model_walk.h"
#include "formats/onnx_proto/onnx_fields.h"
#include "formats/protobuf/wire_reader.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;

std::optional<std::string_view> location_of(std::string_view tensor) {
  std::optional<std::string_view> location;
  bool is_external = false;
  for (WireReader in(tensor); in.next();) {
    if (in.number() == proto::tensor::kDataLocation)
      is_external = in.integer() == proto::tensor::kLocationExternal;
    if (in.number() == proto::tensor::kExternalData && in.entry().first == "location")
      location = in.entry().second;
  }
  return is_external ? location : std::nullopt;
}

// ONNX text, protobuf's text format and JSON all have the quoted key, and then the quoted name.
std::set<std::string> locations_in_text(std::string_view text) {
  constexpr std::string_view kKey = "\"location\"";
  std::set<std::string> locations;
  const auto take_quoted = [&] {
    const size_t open = text.find('"');
    const size_t close = open == text.npos ? open : text.find('"', open + 1);
    if (close == text.npos) return std::string_view();
    const std::string_view word = text.substr(open + 1, close - open - 1);
    text.remove_prefix(close + 1);
    return word;
  };
  for (size_t key = text.find(kKey); key != text.npos; key = text.find(kKey)) {
    text.remove_prefix(key + kKey.size());
    const std::string_view word = take_quoted();
    locations.emplace(word == "value" ? take_quoted() : word);
  }
  return locations;
}

std::optional<std::set<std::string>> locations_in_file(std::string_view contents) {
  const std::string_view start = contents.substr(0, 4096);
  const bool names_version = start.find("ir_version") != start.npos || start.find("irVersion") != start.npos;
  if (names_version && !start.starts_with('\x08')) return locations_in_text(contents);
  if (!find_bytes_field(contents, proto::model::kGraph)) return std::nullopt;
  return data_locations(contents);
}

// Where the model at `model_path` looks for its data. Nothing if that is no ONNX model.
std::optional<Paths> data_paths_of(const std::string& model_path) {
  std::error_code missing;
  if (!fs::is_regular_file(model_path, missing)) return std::nullopt;
  try {
    const FileCopyScope nothing(0);
    const auto locations = locations_in_file(map_file(model_path).view);
    if (!locations) return std::nullopt;
    Paths paths;
    for (const std::string& location : *locations) {
      paths.push_back(fs::path(model_path).parent_path() / location);
      if (fs::is_symlink(model_path, missing))
        paths.push_back(fs::canonical(model_path, missing).parent_path() / location);
    }
    return paths;
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool may_be_unreadable_model(const fs::path& file) {
  const std::string name = lowercase(file.filename().string());
  std::error_code missing;
  return name.find(".onnx") != name.npos && !name.ends_with("data") && fs::is_regular_file(file, missing) &&
         access(file.c_str(), R_OK) != 0;
}

bool replaces_any(const std::string& path, const Paths& others) {
  return std::ranges::any_of(others, [&](const std::string& other) { return replaces(path, other); });
}

// The files that may be other models: the input, its target if it is a link, and every file beside `path`.
// Files that writing to `path` replaces are left out.
Paths other_files(const std::string& path, const std::string& input_path) {
  std::error_code error;
  Paths files = {input_path};
  if (fs::is_symlink(input_path, error)) files.push_back(fs::canonical(input_path, error));
  for (fs::directory_iterator entry(fs::path(path).replace_filename("."), error), end; entry != end;
       entry.increment(error)) {
    files.push_back(entry->path());
  }
  std::erase_if(files, [&](const std::string& file) { return replaces(path, file); });
  return files;
}

// A name that would be too long loses its end, at a whole character.
std::string numbered_data_path(const std::string& path, int number) {
  const std::string suffix = number == 0 ? ".data" : fmt::format(".{}.data", number);
  const std::string name = fs::path(path).filename();
  size_t length = std::min(name.size(), NAME_MAX - suffix.size());
  while (length > 0 && (name[length] & 0xC0) == 0x80) --length;
  return fs::path(path).replace_filename(name.substr(0, length) + suffix);
}

bool is_named_after(const std::string& path, const std::string& data_path) {
  const std::string stem = fs::path(data_path).stem();
  const auto number = static_cast<int>(parse_integer(stem.substr(stem.rfind('.') + 1)).value_or(0));
  return data_path == numbered_data_path(path, 0) || data_path == numbered_data_path(path, number);
}

// An input that links to `path` will see the new graph, and looks for its data in the link's folder first.
// Returns whether another file there would be found instead of `data`.
bool is_shadowed_for_input(const std::string& data, const std::string& path, const std::string& input_path) {
  const std::string nearer = fs::path(input_path).replace_filename(fs::path(data).filename());
  return replaces(path, input_path) && is_taken(nearer) && !replaces(data, nearer);
}

}  // namespace

std::set<std::string> data_locations(std::string_view model_fields) {
  std::set<std::string> locations;
  for_each_message(model_fields, MessageKind::kTensor, [&](std::string_view tensor) {
    if (const auto location = location_of(tensor)) locations.emplace(*location);
  });
  return locations;
}

void require_not_data_of(const std::string& model_path, const std::string& path) {
  if (!is_taken(path)) return;
  require(!replaces_any(path, data_paths_of(model_path).value_or(Paths{})),
          "cannot write {}: it holds the weights of {}; name another file", quote(path), quote(model_path));
}

std::string choose_data_path(const std::string& path, const std::string& input_path, bool needs_data) {
  const std::optional<Paths> old_data = data_paths_of(path);
  if (!old_data && is_taken(path)) {
    for (const std::string& file : other_files(path, input_path)) require_not_data_of(file, path);
  }
  if (!needs_data) return "";

  Paths in_use;
  for (const std::string& file : other_files(path, input_path)) {
    for (std::string& data : data_paths_of(file).value_or(Paths{})) in_use.push_back(std::move(data));
    // An unreadable model may be a copy of the old one and share its data. Only the first name is protected,
    // so that data files do not pile up.
    const std::string first = numbered_data_path(path, 0);
    if (may_be_unreadable_model(file) && is_taken(first)) in_use.push_back(first);
  }
  const auto is_usable = [&](const std::string& data) {
    return !replaces_any(data, in_use) && !is_shadowed_for_input(data, path, input_path);
  };
  for (const std::string& named : old_data.value_or(Paths{})) {
    std::string beside = fs::path(path).replace_filename(fs::path(named).filename());
    std::error_code missing;
    if (is_named_after(path, beside) && replaces(beside, named) && fs::is_regular_file(beside, missing) &&
        is_usable(beside)) {
      return beside;
    }
  }
  for (int number = 0;; ++number) {
    std::string data = numbered_data_path(path, number);
    if (!is_taken(data) && is_usable(data)) return data;
  }
}

}  // namespace nnferry
