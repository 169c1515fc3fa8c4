#include "mxnet/files/signature.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "mxnet/files/json_limits.h"

namespace nnferry::mxnet {
namespace {

using Json = nlohmann::json;

// The first size is just the batch size used in training, so it becomes dynamic. A size of 0 means unknown.
InputChoice read_input(const Json& name, const Json& sizes) {
  require(sizes.is_array() && !sizes.empty() && std::ssize(sizes) <= kMaxRank, "a shape is no list of sizes");
  Shape shape = {Dim::symbol("batch")};
  for (size_t axis = 1; axis < sizes.size(); ++axis) {
    const int64_t size = sizes[axis].is_null() ? 0 : sizes[axis].get<int64_t>();
    shape.push_back(size > 0 ? Dim(size) : Dim::unknown());
  }
  return {.name = name.get<std::string>(), .shape = shape};
}

std::vector<InputChoice> read_inputs(const Json& document) {
  std::vector<InputChoice> inputs;
  if (document.is_array()) {
    for (const Json& entry : document) inputs.push_back(read_input(entry.at("name"), entry.at("shape")));
  } else {
    for (const Json& entry : document.at("inputs"))
      inputs.push_back(read_input(entry.at("data_name"), entry.at("data_shape")));
  }
  return inputs;
}

}  // namespace

Signature load_signature(const CheckpointFiles& files, std::vector<std::string>& notes) {
  std::vector<std::string> candidates = {files.prefix() + "-shapes.json"};
  if (files.is_only_graph()) candidates.insert(candidates.end(), {"model-shapes.json", "signature.json"});
  const std::vector<std::string> names = files.names();
  const auto name = std::ranges::find_first_of(candidates, names);
  if (name == candidates.end()) return {};

  const std::string path = files.path_of(*name);
  const std::string passed_over = printable(path) + " is not used, since it does not list names and shapes";
  try {
    const Bytes json = files.read(*name);
    require_json_within_limits(json.view);
    return {path, read_inputs(Json::parse(json.view))};
  } catch (const Json::exception&) {
    notes.push_back(passed_over);
  } catch (const Error&) {
    notes.push_back(passed_over);
  }
  return {};
}

}  // namespace nnferry::mxnet
