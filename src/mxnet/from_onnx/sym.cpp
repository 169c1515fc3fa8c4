#include "mxnet/from_onnx/sym.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "mxnet/files/writers.h"
#include "symbolic/broadcasts.h"

namespace nnferry::mxnet::from_onnx {

DType compute_type_of(DType type) {
  // MXNet's layers run float16 only on a GPU.
  if (type == DType::kBool || type == DType::kFloat16) return DType::kFloat;
  flag_of(type);
  return type;
}

std::string type_name(DType type) {
  return type == DType::kFloat ? "float32" : type == DType::kDouble ? "float64" : std::string(name_of(type));
}

MxAttribute::MxAttribute(std::string name, double value)
    : name(std::move(name)), text(fmt::format("{}", value)) {}

MxAttribute::MxAttribute(std::string name, const Ints& values) : name(std::move(name)) {
  std::vector<std::string> parts;
  for (const int64_t value : values) parts.push_back(std::to_string(value));
  text = fmt::format("({}{})", join(parts), values.size() == 1 ? "," : "");
}

Sym Sym::apply(std::string op, const MxAttributes& attributes, const std::vector<Sym>& others) const {
  Syms inputs = {*this};
  inputs.insert(inputs.end(), others.begin(), others.end());
  return builder->op(std::move(op), inputs, attributes, dtype);
}

Sym Sym::cast(DType to) const {
  return to == dtype ? *this : builder->op("Cast", {*this}, {{"dtype", type_name(to)}}, to);
}

std::string SymBuilder::fresh_name(const std::string& hint) {
  std::string name = hint;
  while (!names_.insert(name).second) name = fmt::format("{}_{}", hint, ++repeats_[hint]);
  return name;
}

Sym SymBuilder::input(const std::string& name, DType type, const Shape& shape) {
  Ints sizes;
  for (const Dim& size : shape) sizes.push_back(size.constant().value_or(0));
  if (sizes.empty()) sizes = {1};
  symbol_.nodes.push_back({.op = "null",
                           .name = name,
                           .attributes = {{"__dtype__", std::to_string(flag_of(type))},
                                          {"__shape__", MxAttribute("", sizes).text}}});
  return {this, {symbol_.nodes.size() - 1}, type};
}

Sym SymBuilder::stored(const Tensor& tensor, const std::string& hint, const std::string& prefix) {
  if (tensor.size() == 0) unsupported("MXNet has no empty tensors");
  const Tensor array =
      (tensor.rank() == 0 ? tensor.reshaped({1}) : tensor).cast(compute_type_of(tensor.dtype()));
  const std::string name = fresh_name(printable(hint.empty() ? scope_ + "_constant" : hint));
  const Sym variable = input(name, array.dtype(), shape_of(array.shape()));
  arrays_[variable.edge.node] = {prefix + name, array};
  return variable;
}

Sym SymBuilder::constant(const Tensor& tensor, const std::string& hint) {
  return stored(tensor, hint, "arg:");
}

Sym SymBuilder::statistic(const Tensor& tensor, const std::string& hint) {
  return stored(tensor, hint, "aux:");
}

Sym SymBuilder::op(std::string op, const Syms& inputs, const MxAttributes& attributes, DType type) {
  SymbolNode node = {.op = op, .name = fresh_name(printable(scope_) + "_" + lowercase(op))};
  for (const MxAttribute& attribute : attributes) node.attributes[attribute.name] = attribute.text;
  for (const Sym& input : inputs) node.inputs.push_back(input.edge);
  symbol_.nodes.push_back(std::move(node));
  return {this, {symbol_.nodes.size() - 1}, type};
}

void SymBuilder::add_head(const Sym& value, const std::string& name) {
  last_head_ = value;
  symbol_.heads.push_back({symbol_.nodes.size()});
  symbol_.nodes.push_back({.op = "_copy", .name = name, .inputs = {value.edge}});
}

void SymBuilder::tie_to_last_head(const Sym& input) {
  const std::string name = symbol_.nodes[symbol_.heads.back().node].name;
  symbol_.heads.pop_back();
  const Sym flat = input.apply("Reshape", {{"shape", Ints{-1}}});
  const Sym first = flat.apply("slice_axis", {{"axis", 0}, {"begin", 0}, {"end", 1}});
  const Sym one = first.cast(DType::kFloat).apply("ones_like").cast(last_head_.dtype);
  add_head(last_head_.with("broadcast_mul", one), name);
}

void SymBuilder::record_sizes(const Sym& value, const Shape& shape) {
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis].is_constant() || std::ranges::count(size_sources_, shape[axis], &SizeSource::size) > 0)
      continue;
    size_sources_.push_back({shape[axis], value, axis, std::ssize(shape)});
  }
}

Sym SymBuilder::ones_of_size(const Dim& size) {
  const auto source = std::ranges::find(size_sources_, size, &SizeSource::size);
  if (source == size_sources_.end()) {
    const std::vector<Dim> operands = broadcast_operands(size);
    if (operands.size() == 1)
      unsupported("MXNet cannot compute the size {} while it runs", printable(size.text()));
    Sym ones = ones_of_size(operands.front());
    for (size_t i = 1; i < operands.size(); ++i) ones = ones.with("broadcast_mul", ones_of_size(operands[i]));
    return ones;
  }
  Sym line = source->value;
  for (int64_t axis = 0; axis < source->rank; ++axis) {
    if (axis != source->axis) line = line.apply("slice_axis", {{"axis", axis}, {"begin", 0}, {"end", 1}});
  }
  return line.apply("Reshape", {{"shape", Ints{-1}}}).cast(DType::kFloat).apply("ones_like");
}

std::vector<bool> SymBuilder::live_nodes() const {
  std::vector<bool> live(symbol_.nodes.size());
  for (const Edge& head : symbol_.heads) live[head.node] = true;
  for (size_t index = live.size(); index-- > 0;) {
    if (!live[index]) continue;
    for (const Edge& input : symbol_.nodes[index].inputs) live[input.node] = true;
  }
  return live;
}

Symbol SymBuilder::symbol() const {
  const std::vector<bool> live = live_nodes();
  Symbol pruned = {.version = symbol_.version, .heads = symbol_.heads};
  std::vector<size_t> new_index(live.size());
  for (size_t index = 0; index < live.size(); ++index) {
    if (!live[index]) continue;
    new_index[index] = pruned.nodes.size();
    pruned.nodes.push_back(symbol_.nodes[index]);
    for (Edge& input : pruned.nodes.back().inputs) input.node = new_index[input.node];
  }
  for (Edge& head : pruned.heads) head.node = new_index[head.node];
  return pruned;
}

std::vector<NamedArray> SymBuilder::arrays() const {
  const std::vector<bool> live = live_nodes();
  std::vector<NamedArray> arrays;
  for (const auto& [node, array] : arrays_) {
    if (live[node]) arrays.push_back(array);
  }
  return arrays;
}

}  // namespace nnferry::mxnet::from_onnx
