#include "formats/onnx/round_trip.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "formats/onnx/graph_listing.h"

namespace nnferry {
namespace {

// Covers shapes, axes and scalars, without paging in the weights.
constexpr int64_t kSmallTensorElements = 64;

void require_same(bool is_same, std::string_view what) { require(is_same, "it differs in {}", what); }

// Text has no payload for a NaN.
bool same_number(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

// Compares by value, since text drops NaN payloads and the unused bits of narrow types.
bool same_elements(const Tensor& a, const Tensor& b) {
  if (identical(a, b)) return true;
  if (a.dtype() == DType::kComplex64 || a.dtype() == DType::kComplex128) {
    const DType part = a.dtype() == DType::kComplex64 ? DType::kFloat : DType::kDouble;
    return same_elements(Tensor::from_raw(part, {2 * a.size()}, {nullptr, a.raw()}),
                         Tensor::from_raw(part, {2 * b.size()}, {nullptr, b.raw()}));
  }
  if (a.dtype() == DType::kString) return false;
  if (is_integer(a.dtype())) return a.ints() == b.ints();
  return std::ranges::equal(a.as<double>(), b.as<double>(), same_number);
}

Values sorted_initializers(const Graph& graph) {
  Values values = graph.initializers();
  std::ranges::stable_sort(values, {}, name_in_file);
  return values;
}

// In each pair, `a` is of the model in memory and `b` of the one that was read.
class Comparison {
 public:
  explicit Comparison(ComparedTensors compared) : compared_(compared) {}

  void compare(const Model& a, const Model& b) {
    require_same(a.ir_version == b.ir_version, "the IR version");
    compare_each(a.opsets, b.opsets, "the number of opsets");
    compare(*a.graph, *b.graph);
    compare_each(a.functions, b.functions, "the number of functions");
  }

 private:
  template <class List>
  void compare_each(const List& a, const List& b, std::string_view what) {
    require_same(a.size() == b.size(), what);
    for (size_t position = 0; position < a.size(); ++position) compare(a[position], b[position]);
  }

  static void compare(const OpsetImport& a, const OpsetImport& b) {
    require_same(a.domain == b.domain && a.version == b.version, "an opset");
  }

  void compare(const Function& a, const Function& b) {
    require_same(a.domain == b.domain && a.name == b.name && a.overload == b.overload &&
                     a.attribute_names == b.attribute_names,
                 "the signature of a function");
    compare_each(a.opsets, b.opsets, "the number of a function's opsets");
    compare_each(a.attribute_defaults, b.attribute_defaults, "the number of a function's defaults");
    compare_body(*a.body, *b.body);
  }

  void compare(const std::shared_ptr<Graph>& a, const std::shared_ptr<Graph>& b) { compare(*a, *b); }

  void compare(const Graph& a, const Graph& b) {
    compare_body(a, b);
    compare_each(a.inputs(), b.inputs(), "the number of inputs");
    compare_each(a.outputs(), b.outputs(), "the number of outputs");
  }

  static void compare(const Port& a, const Port& b) {
    require(to_string(a.declared.type) == to_string(b.declared.type), "it differs in the type of {}",
            quote(a.value->name()));
  }

  static void compare(const Type& a, const Type& b) { require_same(to_string(a) == to_string(b), "a type"); }

  // All definitions come first, since an unsorted graph uses a value before it defines it.
  void compare_body(const Graph& a, const Graph& b) {
    require_same(a.inputs().size() == b.inputs().size() && a.outputs().size() == b.outputs().size(),
                 "the number of inputs or outputs");
    require_same(a.node_count() == b.node_count(), "the number of nodes");
    for (size_t position = 0; position < a.inputs().size(); ++position)
      define(a.input(position), b.input(position));
    compare_initializers(sorted_initializers(a), sorted_initializers(b));
    for_each_node(a, b, [&](const Node& first, const Node& second) {
      for (size_t position = 0; position < std::max(first.outputs().size(), second.outputs().size());
           ++position)
        define(first.output(position), second.output(position));
    });
    for_each_node(a, b, [&](const Node& first, const Node& second) { compare(first, second); });
    for (size_t position = 0; position < a.outputs().size(); ++position)
      compare_use(a.output(position), b.output(position));
  }

  template <class Visit>
  static void for_each_node(const Graph& a, const Graph& b, const Visit& visit) {
    Graph::NodeRange other = b.nodes();
    for (const Node& node : a.nodes()) {
      poll_interrupt();
      try {
        visit(node, *other);
      } catch (const Error& error) {
        throw error.at(node.place());
      }
      ++other;
    }
  }

  void define(const Value* a, const Value* b) {
    require_same(name_in_file(a) == name_in_file(b), "the name of a value");
    if (!name_in_file(a).empty()) counterparts_.emplace(a, b);
  }

  void compare_use(const Value* a, const Value* b) const {
    require_same(name_in_file(a) == name_in_file(b), "the name of a value");
    const auto defined = counterparts_.find(a);
    if (defined != counterparts_.end() && defined->second != b)
      fail("the name {} stands for another value there", quote(a->name()));
  }

  void compare_initializers(const Values& a, const Values& b) {
    require_same(a.size() == b.size(), "the number of initializers");
    for (size_t position = 0; position < a.size(); ++position) {
      const Value& first = *a[position];
      const Value& second = *b[position];
      define(&first, &second);
      if (second.sparse_initializer) {
        require_same(!first.initializer, "the form of an initializer");
        compare(*first.sparse_initializer, *second.sparse_initializer);
      } else {
        compare(first.initializer ? first.initializer->tensor : to_dense(*first.sparse_initializer),
                second.initializer->tensor);
      }
    }
  }

  void compare(const Node& a, const Node& b) {
    require_same(a.op_type == b.op_type && a.domain == b.domain && a.overload == b.overload, "the operator");
    for (size_t position = 0; position < std::max(a.inputs().size(), b.inputs().size()); ++position)
      compare_use(a.input(position), b.input(position));
    compare_each(a.attributes(), b.attributes(), "the number of attributes");
  }

  void compare(const Attribute& a, const Attribute& b) {
    const bool is_made_dense = a.name == "sparse_value" && b.name == "value" &&
                               a.sparse_tensors.size() == 1 && b.tensors.size() == 1;
    if (is_made_dense) return compare(to_dense(a.sparse_tensors[0]), b.tensors[0].tensor);
    const bool is_same = a.name == b.name && a.type == b.type && a.reference == b.reference;
    // The value of a reference comes from the caller.
    if (is_same && !a.reference.empty()) return;
    if (!is_same || a.ints != b.ints || a.strings != b.strings ||
        !std::ranges::equal(a.floats, b.floats, same_number)) {
      fail("it differs in attribute {}", quote(a.name));
    }
    compare_each(a.tensors, b.tensors, "the number of tensors");
    compare_each(a.sparse_tensors, b.sparse_tensors, "the number of tensors");
    compare_each(a.types, b.types, "the number of types");
    compare_each(a.graphs, b.graphs, "the number of subgraphs");
  }

  void compare(const SparseTensor& a, const SparseTensor& b) const {
    require_same(a.shape == b.shape, "the shape of a sparse tensor");
    compare(a.values, b.values);
    if (a.values.tensor.size() > 0) compare(a.indices, b.indices);
  }

  void compare(const StoredTensor& a, const StoredTensor& b) const { compare(a.tensor, b.tensor); }

  void compare(const Tensor& a, const Tensor& b) const {
    require_same(a.dtype() == b.dtype() && a.shape() == b.shape(), "the type of a constant");
    if (compared_ == ComparedTensors::kAll || a.size() <= kSmallTensorElements)
      require_same(same_elements(a, b), "the elements of a constant");
  }

  ComparedTensors compared_;
  std::unordered_map<const Value*, const Value*> counterparts_;
};

}  // namespace

Model require_round_trip(const Model& model, const std::function<Model()>& read, ComparedTensors compared) {
  try {
    Model saved = read();
    Comparison(compared).compare(model, saved);
    return saved;
  } catch (const Error& error) {
    const Problem outcome = {.what = "the file would not read back as this model, so nothing was written",
                             .remedy = "if `nnferry check` accepts the input, please report this as a fault"};
    throw Error(ErrorKind::kCheckFailed, std::vector<Problem>{error.problems().front(), outcome});
  }
}

}  // namespace nnferry
