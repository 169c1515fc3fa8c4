#include "probe/expression.h"

#include <cctype>
#include <map>

#include "base/text.h"
#include "formats/onnx_text/onnx_text.h"
#include "probe/seeded_values.h"
#include "target/profile.h"

namespace nnferry::probe {
namespace {

constexpr std::string_view kContextPrefix = "context_";

// The first size is 1 where it could be a batch, since ncnn leaves that axis out.
Ints shape_of_rank(int rank) {
  const Ints shapes[kHighestRank] = {{8},          {6, 8},          {1, 6, 8},
                                     {1, 4, 6, 8}, {1, 2, 4, 6, 8}, {1, 2, 2, 2, 3, 8}};
  return shapes[rank - 1];
}

// Writes the nodes as ONNX text, with every operand as an input.
class ExpressionReader {
 public:
  ExpressionReader(const Row& row, const Placeholders& placeholders)
      : row_(row), placeholders_(placeholders), rest_(row.expression) {}

  std::vector<std::string> read_outputs() { return node(word(), "v"); }

  std::string nodes;
  Feeds inputs;
  Feeds constants;

 private:
  std::vector<std::string> node(std::string_view op, std::string_view prefix) {
    std::vector<std::string> outputs(accept(":") ? *parse_integer(word()) : 1);
    std::string attributes(rest_.starts_with('<') ? through(">(") : "");
    if (attributes.empty()) through("(");
    if (const size_t type = attributes.find("$T"); type != std::string::npos)
      attributes.replace(type, 2, std::to_string(static_cast<int>(placeholders_.dtype)));
    std::vector<std::string> operands;
    while (!accept(")")) {
      operands.push_back(operand(""));
      accept(",");
    }
    for (std::string& output : outputs) output = fresh(prefix);
    nodes += fmt::format("{} = {}{}{})\n", join(outputs),
                         op == "Op" ? target::operator_key(row_.domain, row_.op_type) : std::string(op),
                         attributes.empty() ? "(" : attributes, join(operands));
    return outputs;
  }

  // Returns the value's name. A tensor gets `given` if there is one, so that subgraphs can use it.
  std::string operand(const std::string& given) {
    if (accept("_")) return "\"\"";
    if (accept("@")) return node(word(), kContextPrefix).front();
    if (accept("const ")) return add(constants, given, tensor(word()));
    if (accept("fed ")) return add(inputs, given, tensor(word()));
    const std::string first(word());
    if (accept("=")) return named_[first] = operand(first);
    if (named_.contains(first)) return named_.at(first);
    if (first.size() > 1 && std::isupper(first.front()) != 0) return node(first, "v").front();
    const Tensor value = tensor(first);
    return add(is_seeded_ ? inputs : constants, given, value);
  }

  // `first` is the word before the brackets: a type, a number or nothing.
  Tensor tensor(std::string_view first) {
    is_seeded_ = false;
    if (const auto whole = parse_integer(first)) return Tensor::scalar(*whole);
    if (const auto real = parse_real(first)) return Tensor::scalar(static_cast<float>(*real));
    if (first.empty() && rest_.starts_with('{')) return Tensor::vector(whole_numbers(through("}")));
    const DType dtype = first == "T" ? placeholders_.dtype : dtype_named(first).value_or(DType::kFloat);
    Ints shape;
    if (accept("[*]")) shape = shape_of_rank(placeholders_.rank);
    if (rest_.starts_with('[')) shape = whole_numbers(through("]"));
    if (rest_.starts_with('{')) return listed_values(dtype, shape, through("}"));
    is_seeded_ = true;
    return seeded_values(dtype, shape, accept("~") ? range() : ValueRange{}, count_);
  }

  ValueRange range() {
    const std::string_view text = rest_.substr(0, rest_.find_first_of(",)"));
    rest_.remove_prefix(text.size());
    const size_t dots = text.find("..");
    const bool is_whole = dots != std::string_view::npos;
    const size_t end = is_whole ? dots : text.find(':');
    return {*parse_real(text.substr(0, end)), *parse_real(text.substr(end + (is_whole ? 2 : 1))), is_whole};
  }

  static Ints whole_numbers(std::string_view bracketed) {
    Ints numbers;
    for (const std::string_view part : split(bracketed.substr(1, bracketed.size() - 2), ','))
      numbers.push_back(*parse_integer(part));
    return numbers;
  }

  static Tensor listed_values(DType dtype, const Ints& shape, std::string_view braced) {
    const int64_t count = std::ssize(split(braced.substr(1, braced.size() - 2), ','));
    const std::string_view read_as = dtype == DType::kString ? "string" : "double";
    Tensor values = parse_tensor_text(fmt::format("{}[{}] {}", read_as, count, braced));
    return repeated_to(dtype == DType::kString ? values : values.cast(dtype), shape);
  }

  std::string add(Feeds& list, const std::string& given, Tensor value) {
    list.push_back({given.empty() ? fresh("t") : given, std::move(value)});
    return list.back().name;
  }

  std::string fresh(std::string_view prefix) { return fmt::format("{}{}", prefix, ++count_); }

  std::string_view word() {
    rest_ = trim(rest_);
    size_t length = 0;
    while (length < rest_.size() &&
           (std::isalnum(rest_[length]) != 0 || rest_[length] == '.' || rest_[length] == '-'))
      ++length;
    return take(length);
  }

  std::string_view through(std::string_view end) {
    size_t position = rest_.find(end);
    // The arrow of a subgraph's signature does not close the attributes.
    while (position != std::string_view::npos && position > 0 && rest_[position - 1] == '=')
      position = rest_.find(end, position + 1);
    require(position != std::string_view::npos, "{} lacks {}", quote(row_.expression), quote(end));
    return take(position + end.size());
  }

  bool accept(std::string_view text) {
    rest_ = trim(rest_);
    require(!rest_.empty(), "{} ends too early", quote(row_.expression));
    if (!rest_.starts_with(text)) return false;
    take(text.size());
    return true;
  }

  std::string_view take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return taken;
  }

  const Row& row_;
  const Placeholders& placeholders_;
  std::string_view rest_;
  std::map<std::string, std::string> named_;
  int count_ = 0;
  bool is_seeded_ = false;  // of the last tensor
};

}  // namespace

FedModel build_expression(const Row& row, const Placeholders& placeholders, OpsetImports opsets) {
  ExpressionReader reader(row, placeholders);
  const std::vector<std::string> outputs = reader.read_outputs();
  std::vector<std::string> ports;
  for (const Feeds* list : {&reader.inputs, &reader.constants}) {
    for (const NamedDatum& entry : *list) {
      const Tensor& value = entry.datum.tensor();
      const std::string type = value.rank() == 0 ? std::string(name_of(value.dtype())) : value.type_text();
      ports.push_back(type + " " + entry.name);
    }
  }
  Model model =
      parse_onnx_text(fmt::format("<ir_version: {}, opset_import: [\"\" : 13]> probe ({}) => ({}) {{\n{}}}",
                                  newest_ir_version(), join(ports), join(outputs), reader.nodes));
  for (const NamedDatum& constant : reader.constants) {
    Value* value = model.graph->input(reader.inputs.size());
    model.graph->remove_input(reader.inputs.size());
    model.graph->set_initializer(value, StoredTensor{.tensor = constant.datum.tensor()});
  }
  model.opsets = std::move(opsets);
  resolve_operators(model);
  return {std::move(model), std::move(reader.inputs)};
}

bool varies_type(const Row& row) {
  for (const std::string_view use : {"T[", "T{", "$T"}) {
    if (row.expression.find(use) != std::string::npos) return true;
  }
  return false;
}

bool varies_rank(const Row& row) { return row.expression.find("[*]") != std::string::npos; }

bool is_context(const Value& value) { return value.name().starts_with(kContextPrefix); }

}  // namespace nnferry::probe
