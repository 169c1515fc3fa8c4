#include "edits/dequantize/dequantize.h"

#include <algorithm>

#include "edits/dequantize/real_values.h"
#include "ir/op_types.h"
#include "ir/traversal.h"
#include "ops/traits/query.h"
#include "rewrite/dead_code.h"

namespace nnferry::edits {
namespace {

bool is_cast_to_float(const Node& node) { return node.is("Cast") && is_float(node.output()->fact.dtype); }

// Whether the value is the int32 result of a product, with or without a bias.
bool is_sum_of_products(const Value* value) {
  const auto is_product = [](const Value* sums) {
    return sums->producer() && is_integer_product(*sums->producer());
  };
  const Node* node = value->producer();
  return is_product(value) ||
         (node != nullptr && node->is("Add") && std::ranges::any_of(node->inputs(), is_product));
}

// Whether every reader of the value turns it into floats, at once or after a product. An integer bias in
// between would be meant for the value's real scale.
bool ends_in_floats(const Value* value) {
  return !value->is_output() && std::ranges::all_of(value->uses(), [&](const Use& use) {
    const Node& node = *use.node;
    if (node.is("DequantizeLinear")) return use.position == 0;
    if (is_integer_product(node)) return use.position < 2 && ends_in_floats(node.output());
    return is_sum_of_products(value) && is_cast_to_float(node);
  });
}

// Gives the replacement the name of the old value.
void take_over_name(Value& old, Value& replacement) {
  const std::string name = old.name();
  old.rename(old.graph().fresh_name(name));
  replacement.rename(name);
}

class Dequantizer {
 public:
  explicit Dequantizer(Model& model) : model_(model) {}

  void rewrite(Graph& graph) {
    for (Node* node : sorted_nodes(graph)) {
      for (Graph* body : node->subgraphs()) rewrite(*body);
      Builder b(model_, graph, static_cast<int>(imported_opset(model_.opsets).value_or(newest_opset())),
                node);
      try {
        if (node->output() != nullptr) b.set_scope(node->output()->name());
        rewrite(b, *node);
      } catch (const Error& error) {
        throw error.at(node->place());
      }
    }
  }

  const RoundingPoints& rounding_points() const { return reals_.rounding_points(); }

 private:
  void rewrite(Builder& b, Node& node) {
    if (node.is("QuantizeLinear")) return reals_.add_quantizer(b, node);
    if (node.is("DynamicQuantizeLinear")) return unscale(b, node);
    if (node.is("QLinearConv")) return replace_convolution(b, node);
    if (node.is("QLinearMatMul")) return replace_matmul(b, node);
    if (node.schema != nullptr && node.op_type == "QGemm") return replace_gemm(b, node);
    if (is_cast_to_float(node) && is_sum_of_products(node.input(0))) return replace_cast_of_sums(b, node);
    if (!node.is("DequantizeLinear")) return;
    if (const std::optional<Scaling> scaling = scaling_of(node))
      replace(b, *node.output(), reals_.of(b, node.input(0), *scaling));
  }

  // Without rounding, any scale gives the same result, so it becomes 1 and the zero point 0.
  void unscale(Builder& b, Node& node) {
    if (node.output() == nullptr || !ends_in_floats(node.output())) return;
    const auto is_visible = [](const Value* output) { return output != nullptr && output->is_output(); };
    if (std::ranges::any_of(node.outputs(), is_visible)) return;
    const auto only_scales = [](const Use& use) { return is_any_of(*use.node, {"DequantizeLinear", "Mul"}); };
    if (node.output(1) != nullptr && !std::ranges::all_of(node.output(1)->uses(), only_scales)) return;
    reals_.add_dynamic_quantizer(b, node);
    if (node.output(1) != nullptr) node.output(1)->replace_uses_with(b.scalar(1, DType::kFloat));
    if (node.output(2) != nullptr) node.output(2)->replace_uses_with(b.scalar(0, DType::kUint8));
  }

  // A Mul by a constant that follows the Cast is the scale of the sums.
  void replace_cast_of_sums(Builder& b, Node& cast) {
    Value* result = cast.output();
    Scaling scaling = {Tensor::scalar(1.0F), Tensor::scalar(0.0F)};
    if (const Node* user = sole_user(*result); user != nullptr && user->is("Mul")) {
      const std::optional<Tensor> scale = constant_factor(user->input(user->input(0) == result ? 1 : 0));
      if (scale && scale->rank() <= 1 && result->fact.rank() != 0) {
        scaling.scale = along_axis(scale->cast(DType::kFloat), 1);
        result = user->output();
      }
    }
    replace(b, *result, reals_.of(b, cast.input(0), scaling));
  }

  void replace_convolution(Builder& b, Node& node) {
    const std::optional<Scaling> of_x = scaling_from(node.input(1), node.input(2), 1);
    const std::optional<Scaling> of_w =
        scaling_from(node.input(4), node.input(5), Builder::rank(node.input(3)));
    if (!of_x || !of_w) return;
    Values inputs = {reals_.of(b, node.input(0), *of_x), reals_.of(b, node.input(3), *of_w)};
    if (node.input(8) != nullptr)
      inputs.push_back(real_bias(b, node.input(8), times(of_x->scale, of_w->scale)));
    replace_quantized(b, node, b.op("Conv", inputs, node.attributes()), 6);
  }

  void replace_matmul(Builder& b, Node& node) {
    const std::optional<Scaling> of_a = scaling_from(node.input(1), node.input(2), 2);
    const std::optional<Scaling> of_b = scaling_from(node.input(4), node.input(5), 1);
    if (!of_a || !of_b) return;
    const Values inputs = {reals_.of(b, node.input(0), *of_a), reals_.of(b, node.input(3), *of_b)};
    replace_quantized(b, node, b.op("MatMul", inputs), 6);
  }

  void replace_gemm(Builder& b, Node& node) {
    const std::optional<Scaling> of_a = scaling_from(node.input(1), node.input(2), 1);
    const std::optional<Scaling> of_b =
        scaling_from(node.input(4), node.input(5), integer_attribute(node, "transB", 0) != 0 ? 2 : 1);
    if (!of_a || !of_b) return;
    const Attribute* alpha = node.attribute("alpha");
    const Tensor sum_scale =
        times(times(of_a->scale, of_b->scale), Tensor::scalar(alpha ? alpha->floats.at(0) : 1.0F));
    const Values inputs = {
        reals_.of(b, node.input(0), *of_a), reals_.of(b, node.input(3), *of_b),
        node.input(6) ? real_bias(b, node.input(6), sum_scale) : b.scalar(0, DType::kFloat)};
    Value* product = b.op("Gemm", inputs, node.attributes());
    node.input(7) != nullptr ? replace_quantized(b, node, product, 7) : replace(b, *node.output(), product);
  }

  Value* real_bias(Builder& b, Value* bias, const Tensor& scale) {
    return reals_.of(b, bias, {along_axis(scale.reshaped({scale.size()}), 1), Tensor::scalar(0.0F)});
  }

  // The QuantizeLinear disappears once its readers have been rewritten too.
  void replace_quantized(Builder& b, Node& node, Value* real, size_t scale_position) {
    const std::optional<Tensor>& known = node.input(scale_position)->fact.constant;
    Value* scale = known ? b.constant(single(known->cast(DType::kFloat))) : node.input(scale_position);
    Value* quantized = b.op("QuantizeLinear", {real, scale, node.input(scale_position + 1)});
    take_over_name(*node.output(), *quantized);
    node.output()->replace_uses_with(quantized);
    reals_.add_quantizer(b, *quantized->producer());
  }

  static void replace(Builder& b, Value& old, Value* replacement) {
    const DType type = old.fact.dtype;
    if (type != DType::kUnknown && type != replacement->fact.dtype) {
      const std::optional<Tensor>& weights = replacement->fact.constant;
      replacement = weights ? b.constant(weights->cast(type), old.name())
                            : b.op("Cast", {replacement}, {{"to", static_cast<int>(type)}});
    }
    if (old.is_output()) {
      replacement = b.op("Identity", {replacement});
      take_over_name(old, *replacement);
    }
    old.replace_uses_with(replacement);
  }

  Model& model_;
  RealValues reals_;
};

}  // namespace

std::vector<const Node*> quantized_nodes(const Graph& graph) {
  std::vector<const Node*> nodes;
  for_each_node(graph, [&](const Node& node) {
    // By name, since ONNX Runtime has these in its own domain too.
    const bool converts = node.op_type == "DequantizeLinear" || node.op_type == "QuantizeLinear" ||
                          node.op_type == "DynamicQuantizeLinear";
    if (node.schema != nullptr && (converts || has_class(node, OpClass::kQuantized))) nodes.push_back(&node);
  });
  return nodes;
}

RoundingPoints dequantize_graph(Model& model) {
  Dequantizer dequantizer(model);
  dequantizer.rewrite(*model.graph);
  erase_dead_code(*model.graph);
  return dequantizer.rounding_points();
}

void remove_marks(Graph& graph, const RoundingPoints& points) {
  for_each_node(graph, [&](Node& node) {
    if (!node.is("Identity") || node.output() == nullptr || !points.contains(node.output()->name())) return;
    node.output()->replace_uses_with(node.input(0));
    node.graph().erase(node);
  });
}

}  // namespace nnferry::edits
