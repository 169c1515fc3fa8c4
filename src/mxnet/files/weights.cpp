#include "mxnet/files/weights.h"

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/files/mapped_file.h"
#include "base/options.h"
#include "base/text.h"
#include "formats/failed_download.h"
#include "mxnet/files/params.h"

namespace nnferry::mxnet {
namespace {

constexpr std::string_view kParamsSuffix = ".params";

Weights read_weights(const std::string& path, const std::function<Bytes()>& read,
                     int64_t max_unpacked_bytes = kMaxUnpackedBytes) {
  const std::string remedy =
      fmt::format("give the .params file that was saved with this graph, with {}", Option::kParams);
  Weights weights = {.path = path, .remedy = remedy};
  std::vector<NamedArray> arrays;
  std::optional<Bytes> contents;
  try {
    arrays = read_params(contents.emplace(read()), max_unpacked_bytes);
  } catch (const Error& error) {
    if (const std::optional<std::string> cause = contents ? failed_download(contents->view) : std::nullopt)
      throw Error(ErrorKind::kBadInput, *cause).at(printable(path));
    throw Error(error.kind(), {{printable(path), error.problems().front().what, remedy}});
  }
  weights.file = *contents;
  const auto has_role = [](const NamedArray& array) {
    return array.name.starts_with("arg:") || array.name.starts_with("aux:");
  };
  for (const NamedArray& array : arrays) {
    weights.arrays[has_role(array) ? array.name.substr(4) : array.name] = array.tensor;
    if (array.name.empty()) {
      weights.remedy = "its arrays have no names; " + remedy;
    } else if (!has_role(array) && (array.name == "weight" || array.name.ends_with(".weight"))) {
      weights.remedy = fmt::format(
          "it holds Gluon block paths such as {}, from save_parameters; load them into the block, call its "
          "export() and convert what that writes",
          quote(array.name));
    }
  }
  return weights;
}

Weights no_weights(const std::string& prefix, const std::vector<std::string>& others) {
  Weights weights = {.remedy = fmt::format("put {} beside the graph, or name the file with {}",
                                           quote(prefix + "-0000.params"), Option::kParams)};
  if (others.size() == 1) weights.remedy += fmt::format(" (the folder has {})", quote(others.front()));
  return weights;
}

}  // namespace

std::optional<int64_t> epoch_of(std::string_view name, const std::string& prefix) {
  if (!lowercase(name).ends_with(kParamsSuffix)) return std::nullopt;
  name.remove_suffix(kParamsSuffix.size());
  if (name == prefix) return -1;
  if (!name.starts_with(prefix + "-")) return std::nullopt;
  const std::string_view digits = name.substr(prefix.size() + 1);
  if (digits.size() < 4 || digits.find_first_not_of("0123456789") != digits.npos) return std::nullopt;
  return parse_integer(digits);
}

const Tensor* Weights::find(const std::string& variable) const {
  const auto entry = arrays.find(variable);
  return entry == arrays.end() ? nullptr : &entry->second;
}

Weights load_weights(const CheckpointFiles& files, const std::string& params_path,
                     std::vector<std::string>& notes) {
  if (!params_path.empty()) return read_weights(params_path, [&] { return map_file(params_path); });

  std::vector<std::string> names = files.names();
  const std::string prefix = files.prefix();
  // The epochs of "net" belong to net-symbol.json rather than to a net.json beside it.
  const std::string standard = lowercase(prefix) + "-symbol.json";
  if (!lowercase(files.symbol_path()).ends_with(standard) &&
      std::ranges::count(names, standard, lowercase) > 0)
    return {.remedy = fmt::format("name the file with {}", Option::kParams)};

  std::erase_if(names, [](const std::string& name) { return !lowercase(name).ends_with(kParamsSuffix); });
  std::map<int64_t, std::string> epochs;
  for (const std::string& name : names) {
    if (const std::optional<int64_t> epoch = epoch_of(name, prefix)) epochs[*epoch] = name;
  }
  if (epochs.empty() && files.is_only_graph() && names.size() == 1) epochs[0] = names.front();
  if (epochs.empty()) return no_weights(prefix, names);

  const std::string& name = epochs.rbegin()->second;
  notes.push_back("weights from " + printable(files.path_of(name)));
  if (epochs.size() > 1) {
    notes.back() +=
        fmt::format(", the highest of {} epochs; choose another with {}", epochs.size(), Option::kParams);
  }
  return read_weights(
      files.path_of(name), [&] { return files.read(name); }, files.max_unpacked_bytes());
}

}  // namespace nnferry::mxnet
