#include "mxnet/files/writers.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace nnferry::mxnet {
namespace {

using OrderedJson = nlohmann::ordered_json;

OrderedJson edges_json(const std::vector<Edge>& edges) {
  OrderedJson list = OrderedJson::array();
  for (const Edge& edge : edges) list.push_back({edge.node, edge.output, 0});
  return list;
}

template <class... Numbers>
void put(AtomicFile& file, Numbers... numbers) {
  (file.write({reinterpret_cast<const char*>(&numbers), sizeof numbers}), ...);
}

}  // namespace

int32_t flag_of(DType type) {
  constexpr int32_t kComputableTypes = 7;
  for (int32_t flag = 0; flag < kComputableTypes; ++flag) {
    if (dtype_from_flag(flag) == type) return flag;
  }
  if (type == DType::kUnknown) unsupported("its element type is not known");
  unsupported("MXNet has no {} tensors", name_of(type));
}

std::string symbol_json(const Symbol& symbol) {
  OrderedJson nodes = OrderedJson::array();
  OrderedJson variables = OrderedJson::array();
  for (const SymbolNode& node : symbol.nodes) {
    if (node.is_variable()) variables.push_back(nodes.size());
    OrderedJson entry = {{"op", node.op}, {"name", node.name}};
    for (const auto& [name, text] : node.attributes) entry["attrs"][name] = text;
    entry["inputs"] = edges_json(node.inputs);
    nodes.push_back(std::move(entry));
  }
  OrderedJson graph = {
      {"nodes", std::move(nodes)}, {"arg_nodes", variables}, {"heads", edges_json(symbol.heads)}};
  graph["attrs"]["mxnet_version"] = OrderedJson::array({"int", symbol.version});
  return graph.dump(2) + "\n";
}

void write_params(std::span<const NamedArray> arrays, AtomicFile& file) {
  constexpr uint64_t kListMagic = 0x112;
  constexpr uint32_t kRecordMagic = 0xF993FAC9;
  constexpr int32_t kDense = 0;
  constexpr int32_t kCpu = 1;
  put(file, kListMagic, uint64_t{0}, uint64_t{arrays.size()});
  for (const auto& [name, tensor] : arrays) {
    put(file, kRecordMagic, kDense, static_cast<int32_t>(tensor.rank()));
    for (const int64_t size : tensor.shape()) put(file, size);
    put(file, kCpu, int32_t{0}, flag_of(tensor.dtype()));
    file.write(tensor.raw());
  }
  put(file, uint64_t{arrays.size()});
  for (const NamedArray& array : arrays) {
    put(file, uint64_t{array.name.size()});
    file.write(array.name);
  }
}

}  // namespace nnferry::mxnet
