#include "draw/picture.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/text.h"

namespace nnferry::draw {
namespace {

constexpr int64_t kMaxShownElements = 6;
constexpr size_t kMaxShownWeights = 8;
constexpr size_t kMaxShownSize = 24;  // characters

bool is_weight(const Value& value) {
  return value.has_initializer() || (value.producer() != nullptr && value.producer()->is("Constant"));
}

// Such a node appears only inside its readers.
bool is_folded(const Node& node) {
  return node.is("Constant") && node.output() != nullptr && node.output()->is_used();
}

template <class Items, class Format>
std::string list_text(const Items& items, Format format) {
  if (std::ssize(items) > kMaxShownElements) return counted(std::ssize(items), "value");
  std::vector<std::string> parts;
  for (const auto& item : items) parts.push_back(format(item));
  return join(parts, ",");
}

std::string real_text(double number) { return fmt::format("{:.4g}", number); }
std::string integer_text(int64_t number) { return std::to_string(number); }

std::string type_text(const Value& value) {
  if (value.fact.kind == Kind::kUnknown) return "";
  Type type = value.fact.type();
  if (!type.shape) return to_string(type);
  // A long formula would hide the other sizes.
  for (DeclaredDim& dim : *type.shape) {
    if (dim.name && dim.name->size() > kMaxShownSize) dim = {};
  }
  return to_string(type);
}

// Small constants are shown by value, since they are usually axes, sizes or factors.
std::string weight_text(const Value& value) {
  const std::optional<Tensor>& tensor = value.fact.constant;
  const bool is_small = tensor && tensor->size() > 0 && tensor->size() <= kMaxShownElements;
  if (is_small && is_integer(tensor->dtype()) && tensor->dtype() != DType::kUint64)
    return "= " + list_text(tensor->as<int64_t>(), integer_text);
  if (is_small && tensor->dtype() == DType::kBool)
    return "= " + list_text(tensor->as<int64_t>(), [](int64_t flag) { return flag != 0 ? "true" : "false"; });
  if (is_small && tensor->size() == 1 && is_float(tensor->dtype()))
    return "= " + list_text(tensor->as<double>(), real_text);
  return type_text(value);
}

std::string operand_name(const Node& node, size_t position) {
  const auto* operand = node.schema != nullptr ? node.schema->input(position) : nullptr;
  const bool is_repeated = operand != nullptr && operand == node.schema->input(position + 1);
  return operand != nullptr && !is_repeated ? std::string(operand->name) : fmt::format("input {}", position);
}

std::vector<std::string> attribute_lines(const Node& node) {
  std::vector<std::string> lines;
  for (const Attribute& attribute : node.attributes()) {
    const std::string value = list_text(attribute.ints, integer_text) +
                              list_text(attribute.floats, real_text) +
                              list_text(attribute.strings, printable);
    if (!value.empty()) lines.push_back(printable(attribute.name) + ": " + value);
  }
  return lines;
}

class Painter {
 public:
  Picture paint(const Graph& graph) {
    add_graph(graph, std::nullopt);
    for (const Port& port : graph.outputs()) read(*port.value, add_port(*port.value, std::nullopt));
    // Arrows are added last, since an unsorted graph may use a value before its definition.
    for (const auto& [value, reader, leaves_subgraph] : readings_) {
      const size_t source = sources_.contains(value) ? sources_.at(value) : add_loose_value(*value);
      picture_.arrows.push_back(
          {source, reader, printable(value->name()), type_text(*value), leaves_subgraph});
    }
    return std::move(picture_);
  }

 private:
  struct Reading {
    const Value* value;
    size_t reader;
    bool leaves_subgraph;
  };

  size_t add_box(Box box) {
    picture_.boxes.push_back(std::move(box));
    return picture_.boxes.size() - 1;
  }

  size_t add_port(const Value& value, std::optional<size_t> frame) {
    return add_box({.role = Role::kPort, .title = printable(value.name()), .frame = frame});
  }

  // A weight that is itself a result, or a value that nothing defines.
  size_t add_loose_value(const Value& value) {
    return sources_[&value] = add_box({.role = is_weight(value) ? Role::kWeighted : Role::kLeftOut,
                                       .title = is_weight(value) ? "Constant" : "undefined",
                                       .name = printable(value.name()),
                                       .frame = frames_[&value.graph()],
                                       .known_as = {value.name()}});
  }

  void read(const Value& value, size_t reader, bool leaves_subgraph = false) {
    if (seen_.emplace(&value, reader).second) readings_.push_back({&value, reader, leaves_subgraph});
  }

  void add_graph(const Graph& graph, std::optional<size_t> frame) {
    frames_[&graph] = frame;
    for (const Value* input : graph.required_inputs()) {
      sources_[input] = add_port(*input, frame);
      picture_.boxes.back().known_as = {input->name()};
    }
    for (const Node& node : graph.nodes()) {
      if (!is_folded(node)) add_node(node, frame);
    }
  }

  void add_node(const Node& node, std::optional<size_t> frame) {
    const bool is_standard = node.domain.empty() || node.domain == "ai.onnx";
    const bool goes_by_output = node.name.empty() && node.output() != nullptr;
    const size_t index = picture_.boxes.size();
    Box box = {.role = Role::kPlain,
               .title = printable(is_standard ? node.op_type : node.domain + "." + node.op_type),
               .name = printable(goes_by_output ? node.output()->name() : node.name),
               .attributes = attribute_lines(node),
               .frame = frame};
    if (!node.name.empty()) box.known_as.push_back(node.name);
    for (const Value* output : node.outputs()) {
      if (output == nullptr) continue;
      sources_[output] = index;
      box.known_as.push_back(output->name());
    }
    add_inputs(node, box, index);
    if (!node.subgraphs().empty()) box.role = Role::kControlFlow;
    add_box(std::move(box));
    add_subgraphs(node, index, frame);
  }

  void add_inputs(const Node& node, Box& box, size_t index) {
    for (size_t position = 0; position < node.inputs().size(); ++position) {
      const Value* input = node.input(position);
      if (input == nullptr) continue;
      if (!is_weight(*input)) {
        read(*input, index);
        continue;
      }
      box.weights.push_back(operand_name(node, position) + " " + weight_text(*input));
      box.known_as.push_back(input->name());
      if (input->fact.rank().value_or(0) > 1) box.role = Role::kWeighted;
    }
    if (const size_t count = box.weights.size(); count > kMaxShownWeights) {
      box.weights.resize(kMaxShownWeights - 1);
      box.weights.push_back(fmt::format("and {} more", count - box.weights.size()));
    }
  }

  void add_subgraphs(const Node& node, size_t owner, std::optional<size_t> frame) {
    for (const Attribute& attribute : node.attributes()) {
      for (const auto& body : attribute.graphs) {
        picture_.frames.push_back({printable(attribute.name + " of " + node.op_type), frame});
        add_graph(*body, picture_.frames.size() - 1);
        for (const Port& port : body->outputs()) read(*port.value, owner, true);
      }
    }
  }

  Picture picture_;
  std::unordered_map<const Value*, size_t> sources_;
  std::unordered_map<const Graph*, std::optional<size_t>> frames_;
  std::vector<Reading> readings_;
  std::set<std::pair<const Value*, size_t>> seen_;
};

}  // namespace

Picture picture_of(const Graph& graph) { return Painter().paint(graph); }

}  // namespace nnferry::draw
