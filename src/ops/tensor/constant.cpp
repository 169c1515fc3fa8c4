// Operators that make a tensor out of attributes, sizes or a few numbers.
#include <algorithm>
#include <cmath>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/core/scalar_formulas.h"
#include "ops/core/symbolic_elements.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

struct Constant {
  static constexpr int64_t kMaxDensified = 1 << 16;

  Tensor value;
  // Stays sparse during inference, and is expanded only at run time.
  const SparseTensor* large_sparse = nullptr;

  static Constant read(const Operands& op) {
    std::vector<std::string_view> given;
    for (const AttributeSpec& spec : op.node().schema->attributes) {
      if (op.has(spec.name)) given.push_back(spec.name);
    }
    require(given.size() == 1, "exactly one attribute must give the value, but {} do", given.size());
    const std::vector<SparseTensor>& sparse = op.node().attribute(given.front())->sparse_tensors;
    if (!sparse.empty() && element_count(sparse.front().shape) > kMaxDensified)
      return {.large_sparse = &sparse.front()};
    return {op.tensor(given.front()).value()};
  }

  void infer(Infer& c) const {
    if (large_sparse == nullptr) return c.set(0, Fact::of(value));
    c.set(0, Fact::tensor(large_sparse->values.tensor.dtype(), shape_of(large_sparse->shape)));
  }

  void eval(Eval& c) const { c.set(0, large_sparse != nullptr ? to_dense(*large_sparse) : value); }
};

struct ConstantOfShape {
  Tensor value;

  static ConstantOfShape read(const Operands& op) {
    return {op.tensor("value").value_or(Tensor::scalar(0.0F))};
  }

  void infer(Infer& c) const {
    if (value.size() != 1) fail("'value' must be a single value, not {}", value.type_text());
    c.set_dtype(0, value.dtype());
    Shape shape = c.dims("input");
    std::ranges::transform(shape, shape.begin(), as_size);
    c.set_shape(0, std::move(shape));
  }

  void eval(Eval& c) const { c.set(0, broadcast_to(value.reshaped({}), c.output_shape(0))); }
};

struct Range {
  static Range read(const Operands& /*op*/) { return {}; }

  static void infer(Infer& c) {
    c.set_shape(0, unknown_shape(1));
    if (is_integer(c.dtype(0))) return infer_integers(c);
    const double delta = c.real("delta");
    require(delta != 0, "'delta' must not be zero");
    const double length = std::max(std::ceil((c.real("limit") - c.real("start")) / delta), 0.0);
    require(length < 0x1p63, "the range would have {} elements", length);
    c.set_shape(0, {static_cast<int64_t>(length)});
  }

  static void infer_integers(Infer& c) {
    const Dim start = c.dim("start");
    const Dim delta = c.dim("delta");
    require(delta != 0, "'delta' must not be zero");
    const Dim limit = c.dim("limit");
    if (!comes_from_sizes(start) || !comes_from_sizes(limit) || !comes_from_sizes(delta)) return;
    const Dim length = max(ceil_div(limit - start, delta), 0);
    c.set_shape(0, {length});
    if (length.constant().value_or(INT64_MAX) > kMaxTrackedElements) return;
    std::vector<Dim> elements;
    for (int64_t i = 0; i < *length.constant(); ++i) elements.push_back(start + i * delta);
    c.set_elements(0, std::move(elements));
  }

  static void eval(Eval& c) {
    with_wide_type(c.output_dtype(0), [&]<class T>(T) {
      const T start = c.input(0).item<T>();
      const T delta = c.input(2).item<T>();
      std::vector<T> values(affordable<T>(c.output_shape(0).front()));
      for (size_t i = 0; i < values.size(); ++i) values[i] = kPlus(start, kTimes(static_cast<T>(i), delta));
      c.set(0, std::move(values));
    });
  }
};

struct EyeLike {
  DType dtype;
  int64_t diagonal;

  static EyeLike read(const Operands& op) {
    return {op.has("dtype") ? dtype_from_code(op.integer("dtype")) : op.dtype(0), op.integer("k")};
  }

  void infer(Infer& c) const {
    c.set_dtype(0, dtype);
    c.set_shape(0, c.shape_or_unknown(0, 2));
  }

  void eval(Eval& c) const {
    const int64_t columns = c.input(0).dim(1);
    std::vector<uint8_t> values(c.input(0).size());
    for (int64_t i = 0; i < std::ssize(values); ++i)
      values[i] = i % columns - i / columns == diagonal ? 1 : 0;
    c.set(0, std::move(values));
  }
};

// The operator Shape.
struct Sizes {
  int64_t start;
  int64_t end;

  static Sizes read(const Operands& op) { return {op.integer("start", 0), op.integer("end", INT64_MAX)}; }

  Shape selected_from(const Shape& shape) const {
    const int64_t rank = std::ssize(shape);
    const auto position = [&](int64_t axis) {
      return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    return part_of(shape, position(start), std::max(position(start), position(end)));
  }

  void infer(Infer& c) const {
    if (!c.input(0).shape) return c.set_shape(0, unknown_shape(1));
    Shape sizes = selected_from(c.shape(0));
    c.set_shape(0, {std::ssize(sizes)});
    c.set_elements(0, std::move(sizes));
  }

  void eval(Eval& c) const { c.set(0, constant_sizes(selected_from(shape_of(c.input(0).shape()))).value()); }
};

struct Size {
  static Size read(const Operands& /*op*/) { return {}; }

  static void infer(Infer& c) {
    c.set_shape(0, {});
    c.set_elements(0, {c.input(0).shape ? product(c.shape(0)) : Dim::unknown()});
  }

  static void eval(Eval& c) { c.set(0, Tensor::scalar(c.input(0).size())); }
};

constexpr Operator kConstantOperators[] = {
    define<Constant::read>("Constant"),
    define<ConstantOfShape::read>("ConstantOfShape"),
    define<Range::read>("Range"),
    define<EyeLike::read>("EyeLike"),
    define<Sizes::read>("Shape", OpClass::kReadsOnlyShape),
    define<Size::read>("Size", OpClass::kReadsOnlyShape),
};

}  // namespace

Operators constant_operators() { return kConstantOperators; }

}  // namespace nnferry
