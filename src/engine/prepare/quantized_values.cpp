// Quantizers put a QuantizeLinear and a DequantizeLinear around each operator. This moves each
// DequantizeLinear down to the node that computes with its result, which can then read the bytes.

#include <algorithm>
#include <unordered_set>

#include "engine/lowering/quant/quant_params.h"
#include "engine/prepare/prepare.h"
#include "ir/traversal.h"
#include "kernels/integer/integer_product.h"
#include "ops/traits/query.h"
#include "rewrite/builder.h"

namespace nnferry::engine {
namespace {

const Tensor* constant_of(const Value* value) {
  return value && value->fact.constant ? &*value->fact.constant : nullptr;
}

int64_t integer_attribute(const Node& node, std::string_view name, int64_t fallback) {
  const Attribute* attribute = node.attribute(name);
  return attribute && attribute->ints.size() == 1 ? attribute->ints.front() : fallback;
}

// Of a QuantizeLinear or DequantizeLinear between float and bytes, with constant parameters.
struct Quantization {
  DType type;
  Tensor scale;
  Tensor zero_point;

  static std::optional<Quantization> of(const Node* node) {
    if (!(is_quantize(node) || is_dequantize(node)) || !node->output()) return std::nullopt;
    const auto [real, quantized] = is_quantize(node) ? std::pair(node->input(0), node->output())
                                                     : std::pair(node->output(), node->input(0));
    const DType type = quantized->fact.dtype;
    const Tensor* scale = constant_of(node->input(1));
    const Tensor* zero_point = constant_of(node->input(2));
    if (real->fact.dtype != DType::kFloat || check_byte_type(type) || !scale ||
        scale->dtype() != DType::kFloat)
      return std::nullopt;
    if (node->input(2) && !zero_point) return std::nullopt;
    if (integer_attribute(*node, "block_size", 0) != 0 || integer_attribute(*node, "precision", 0) != 0)
      return std::nullopt;
    return Quantization{type, *scale, zero_point ? *zero_point : Tensor::zeros(type, scale->shape())};
  }

  bool is_per_tensor() const { return scale.size() == 1 && is_ordinary_scale(scale.item<float>()); }
};

bool is_undone_by(const Node* dequantize, const Node& quantize) {
  const auto from = Quantization::of(dequantize);
  const auto to = Quantization::of(&quantize);
  return is_dequantize(dequantize) && from && to && from->is_per_tensor() && to->is_per_tensor() &&
         from->type == to->type && from->scale.item<float>() == to->scale.item<float>() &&
         from->zero_point.item<float>() == to->zero_point.item<float>();
}

// Whether each window has an element of the input, so that its maximum is one of them.
bool pools_only_inputs(const Node& pool) {
  const Attribute* kernel = pool.attribute("kernel_shape");
  const auto largest = [&](std::string_view name) {
    const Attribute* list = pool.attribute(name);
    return list && !list->ints.empty() ? std::ranges::max(list->ints) : 0;
  };
  return kernel && !kernel->ints.empty() && kernel->ints.size() <= 2 && pool.outputs().size() == 1 &&
         largest("dilations") <= 1 && largest("pads") < std::ranges::min(kernel->ints);
}

bool has_text(const Node& node, std::string_view name, std::string_view text) {
  const Attribute* attribute = node.attribute(name);
  return attribute && attribute->strings == std::vector{std::string(text)};
}

// Whether the node gives only elements of its first input, or for Pad also zeros.
bool moves_elements(const Node& node) {
  if (node.is("MaxPool")) return pools_only_inputs(node);
  if (node.is("Pad")) {
    const Tensor* filler = constant_of(node.input(2));
    return node.schema->version >= 11 &&
           (!node.input(2) || (filler && filler->size() == 1 && filler->item<float>() == 0));
  }
  if (node.is("Resize")) {
    return (!node.attribute("mode") || has_text(node, "mode", "nearest")) &&
           !has_text(node, "coordinate_transformation_mode", "tf_crop_and_resize");
  }
  return has_class(node, OpClass::kReshape) || node.is("Gather") || node.is("Transpose") ||
         node.is("Slice") || node.is("Split") || node.is("Expand") || node.is("DepthToSpace") ||
         node.is("SpaceToDepth");
}

// A normalization that is written as arithmetic is recognized only if its nodes read the same value.
bool must_share(const Node& user, const Value& value) {
  const auto starts_normalization = [](const Use& use) { return use.node->is("Sub") || use.node->is("Pow"); };
  const bool may_normalize =
      user.is("Sub") || user.is("Pow") || user.is("ReduceMean") || user.is("Div") || user.is("Mul");
  return may_normalize && std::ranges::any_of(value.uses(), starts_normalization);
}

class QuantizedValues {
 public:
  QuantizedValues(const Model& model, Graph& graph) : graph_(graph), builder_(model, graph, newest_opset()) {}

  void run() {
    for (Node& node : graph_.nodes()) {
      if (node.is("Cast") && !check_byte_type(node.input(0)->fact.dtype)) skip_idle_cast(node);
      if (!node.subgraphs().empty() ||
          !std::ranges::all_of(node.inputs(), [&](const Value* input) { return is_stored(input); }))
        continue;
      stored_.insert(node.outputs().begin(), node.outputs().end());
    }
    for (Node& node : graph_.nodes()) {
      if (is_quantize(&node) && !is_stored(node.output())) use_preferred_type(node);
    }
    for (Node* node : sorted_nodes(graph_)) {
      if (!node->erased() && node->schema && node->output() && !is_stored(node->output())) rewrite(*node);
    }
  }

 private:
  bool is_stored(const Value* value) const {
    return !value || value->fact.constant || stored_.contains(value);
  }

  void erase_if_unused(Node* node) {
    if (!node->erased() && &node->graph() == &graph_ &&
        std::ranges::none_of(node->outputs(),
                             [](const Value* output) { return output && output->is_used(); }))
      graph_.erase(*node);
  }

  void skip_idle_cast(Node& cast) {
    if (!cast.output() || cast.output()->is_output() ||
        cast.output()->fact.dtype != cast.input(0)->fact.dtype)
      return;
    cast.output()->replace_uses_with(cast.input(0));
    graph_.erase(cast);
  }

  // int8 and uint8 hold the same steps if the zero point moves by 128, and products read one of them faster.
  void use_preferred_type(Node& quantize) {
    const DType preferred = kernels::prefers_signed_inputs() ? DType::kInt8 : DType::kUint8;
    Value* quantized = quantize.output();
    std::vector<Node*> nodes = {&quantize};
    for (const Use& use : quantized->uses()) {
      if (!is_dequantize(use.node) || use.position != 0) return;
      nodes.push_back(use.node);
    }
    const auto is_supported = [](const Node* node) { return Quantization::of(node).has_value(); };
    if (quantized->is_output() || quantized->fact.dtype == preferred ||
        !std::ranges::all_of(nodes, is_supported))
      return;
    for (Node* node : nodes) {
      const Tensor zero_point = Quantization::of(node)->zero_point;
      std::vector<uint8_t> flipped(zero_point.bytes().begin(), zero_point.bytes().end());
      for (uint8_t& byte : flipped) byte ^= 0x80;
      node->set_input(2, builder_.constant(Tensor::from_bytes(preferred, zero_point.shape(),
                                                              Bytes::adopt(std::move(flipped)))));
    }
    quantize.remove_attribute("output_dtype");
    quantized->fact.dtype = preferred;
  }

  // A node like `original` with another first input, placed before `before`. Its outputs are those of `like`
  // with this type.
  Node& copy_node(const Node& original, Value* input, Node& before, std::span<Value* const> like,
                  DType type) {
    Node& copy = graph_.add_node(original.op_type, &before);
    copy.domain = original.domain;
    copy.schema = original.schema;
    copy.name = before.name;
    for (const Attribute& attribute : original.attributes()) copy.add_attribute(attribute);
    copy.set_inputs({original.inputs().begin(), original.inputs().end()});
    copy.set_input(0, input);
    for (const Value* output : like) {
      Value* added = copy.add_output(output ? graph_.fresh_name(output->name()) : "");
      if (added) added->fact = Fact::tensor(type, output->fact.shape);
    }
    return copy;
  }

  void replace_value(Value* old, Value* replacement) {
    old->replace_uses_with(replacement);
    const std::string name = old->name();
    old->rename(replacement->name());
    replacement->rename(name);
  }

  void rewrite(Node& node) {
    Node* source = node.input(0) ? node.input(0)->producer() : nullptr;
    if (is_quantize(&node)) return simplify_quantize(node);
    if (const auto quantization = is_dequantize(source) ? Quantization::of(source) : std::nullopt) {
      if (reads_only_the_shape(node)) {
        node.set_input(0, source->input(0));
        return erase_if_unused(source);
      }
      if (quantization->is_per_tensor() && moves_elements(node) &&
          node.schema->input(0)->types.allows("tensor", quantization->type))
        return move_before(node, *source, *quantization);
    }
    for (size_t position = 0; position < node.inputs().size(); ++position)
      give_own_dequantize(node, position);
  }

  // Each user can then fuse its own.
  void give_own_dequantize(Node& user, size_t position) {
    Value* value = user.input(position);
    if (is_stored(value) || !is_dequantize(value->producer()) || sole_user(*value) ||
        must_share(user, *value))
      return;
    if (check_byte_type(value->producer()->input(0)->fact.dtype)) return;
    const Node& shared = *value->producer();
    user.set_input(position,
                   copy_node(shared, shared.input(0), user, shared.outputs(), value->fact.dtype).output());
  }

  // move(dequantize(x)) becomes dequantize(move(x)).
  void move_before(Node& move, Node& dequantize, const Quantization& quantization) {
    Node& moved = copy_node(move, dequantize.input(0), move, move.outputs(), quantization.type);
    if (move.is("Pad")) moved.set_input(2, builder_.constant(quantization.zero_point.reshaped({})));
    for (size_t position = 0; position < move.outputs().size(); ++position) {
      if (!move.output(position)) continue;
      const Node& after = copy_node(dequantize, moved.output(position), move,
                                    move.outputs().subspan(position, 1), DType::kFloat);
      replace_value(move.output(position), after.output());
    }
    graph_.erase(move);
    erase_if_unused(&dequantize);
  }

  void simplify_quantize(Node& quantize) {
    Node* source = quantize.input(0)->producer();
    const auto quantization = Quantization::of(&quantize);
    if (source && source->is("Concat") && sole_user(*source->output()) && quantization &&
        quantization->is_per_tensor())
      return quantize_parts(quantize, *source, quantization->type);
    cancel_round_trip(quantize);
  }

  void cancel_round_trip(Node& quantize) {
    Node* source = quantize.input(0)->producer();
    if (quantize.output()->is_output() || !is_undone_by(source, quantize))
      return give_own_dequantize(quantize, 0);
    quantize.output()->replace_uses_with(source->input(0));
    graph_.erase(quantize);
    erase_if_unused(source);
  }

  // quantize(concat(parts)) becomes concat(quantize(part)...).
  void quantize_parts(Node& quantize, Node& concat, DType type) {
    Values parts;
    for (size_t position = 0; position < concat.inputs().size(); ++position)
      parts.push_back(
          copy_node(quantize, concat.input(position), quantize, concat.inputs().subspan(position, 1), type)
              .output());
    Node& joined = copy_node(concat, parts.front(), quantize, quantize.outputs(), type);
    joined.set_inputs(parts);
    replace_value(quantize.output(), joined.output());
    graph_.erase(quantize);
    graph_.erase(concat);
    for (const Value* part : parts) cancel_round_trip(*part->producer());
  }

  Graph& graph_;
  Builder builder_;
  std::unordered_set<const Value*> stored_;  // computed from constants alone
};

}  // namespace

void keep_values_quantized(const Model& model, Graph& graph) {
  for (const Node& node : graph.nodes()) {
    for (Graph* body : node.subgraphs()) keep_values_quantized(model, *body);
  }
  QuantizedValues(model, graph).run();
}

}  // namespace nnferry::engine
