#include "interp/feeds.h"

#include <algorithm>
#include <array>
#include <memory_resource>
#include <string_view>
#include <unordered_map>

#include "base/error.h"
#include "base/near_names.h"
#include "base/text.h"

namespace nnferry {
namespace {

bool tensor_fits(const Tensor& tensor, const Type& type) {
  if (type.dtype != DType::kUnknown && type.dtype != tensor.dtype()) return false;
  const auto size_fits = [](const DeclaredDim& dim, int64_t size) {
    return dim.size.value_or(-1) < 0 || dim.size == size;
  };
  return !type.shape || std::ranges::equal(*type.shape, tensor.shape(), size_fits);
}

std::string describe_misfit(const Datum& datum, const Type& type) {
  const bool has_typed_items = datum.kind() == Kind::kSequence && type.kind == Kind::kSequence && type.inner;
  for (int64_t index = 0; has_typed_items && index < datum.length(); ++index) {
    const Datum item = datum.item(index);
    if (!fits_type(item, *type.inner)) return "its item " + std::to_string(index) + " is " + item.type_text();
  }
  return "it is given as " + datum.type_text();
}

std::string required_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const Value* input : graph.required_inputs()) names.push_back(quote(input->name()));
  return names.empty() ? "the model takes no inputs" : "the model takes " + join(names);
}

std::string remedy_for_unknown(const std::string& name, const Graph& graph) {
  std::vector<std::string> names;
  for (const Port& port : graph.inputs()) names.push_back(port.value->name());
  const std::string suggestion = suggest_names(name, names);
  return required_names(graph) + (suggestion.empty() ? "" : "; " + suggestion);
}

}  // namespace

bool fits_type(const Datum& datum, const Type& type) {
  if (type.kind == Kind::kUnknown) return true;
  if (datum.kind() == Kind::kTensor) {
    return (type.kind == Kind::kTensor || type.kind == Kind::kSparseTensor) &&
           tensor_fits(datum.tensor(), type);
  }
  if (datum.kind() != type.kind) return false;
  if (datum.kind() == Kind::kMap) return datum.keys().dtype() == type.dtype;
  if (!type.inner) return true;
  // ONNX Runtime lets the items of a sequence differ from their declared shape, but inference relies on it.
  return std::ranges::all_of(datum.items(), [&](const Datum& item) { return fits_type(item, *type.inner); });
}

void check_feeds(const Model& model, const Feeds& feeds) {
  const Graph& graph = *model.graph;
  std::vector<Problem> problems;
  const auto report = [&](const std::string& name, std::string what, std::string remedy = {}) {
    problems.push_back({"input " + quote(name), std::move(what), std::move(remedy)});
  };
  // A decoder has many inputs and is run for every token, so the index takes its memory at once.
  struct Input {
    const Port* port;
    bool is_given = false;
  };
  std::array<std::byte, 8192> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  std::pmr::unordered_map<std::string_view, Input> inputs(graph.inputs().size(), &memory);
  for (const Port& port : graph.inputs()) inputs.emplace(port.value->name(), Input{&port});
  for (const NamedDatum& feed : feeds) {
    const auto input = inputs.find(feed.name);
    const Port* port = input != inputs.end() ? input->second.port : nullptr;
    if (port != nullptr) input->second.is_given = true;
    if (port == nullptr) {
      report(feed.name, "there is no such input", remedy_for_unknown(feed.name, graph));
    } else if (port->value->has_initializer() && !model.inputs_override_initializers()) {
      report(feed.name, "it is a weight, which IR version 3 lists among the inputs", required_names(graph));
    } else if (!fits_type(feed.datum, port->declared.type)) {
      report(feed.name, describe_misfit(feed.datum, port->declared.type),
             "the model takes " + to_string(port->declared.type));
    }
  }
  for (const Port& port : graph.inputs()) {
    if (!port.value->has_initializer() && !inputs.at(port.value->name()).is_given) {
      report(port.value->name(), "it is not given", "the model takes " + to_string(port.declared.type));
    }
  }
  if (!problems.empty()) throw Error(ErrorKind::kBadInput, std::move(problems));
}

}  // namespace nnferry
