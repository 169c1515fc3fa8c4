#pragma once

// Building an MXNet graph. MXNet has neither scalars nor bool: a scalar has shape (1,), and a bool is a float
// 0 or 1.

#include <concepts>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/tensors/tensor.h"
#include "mxnet/files/params.h"
#include "mxnet/files/symbol.h"
#include "symbolic/shape.h"

namespace nnferry::mxnet::from_onnx {

// The type in which values of an ONNX type are computed. Refuses those that MXNet lacks.
DType compute_type_of(DType type);
std::string type_name(DType type);  // as MXNet spells it

// An attribute, as the text that MXNet parses.
struct MxAttribute {
  MxAttribute(std::string name, std::string text) : name(std::move(name)), text(std::move(text)) {}
  MxAttribute(std::string name, const char* text) : name(std::move(name)), text(text) {}
  template <std::integral Integer>
  MxAttribute(std::string name, Integer value) : name(std::move(name)), text(std::to_string(value)) {}
  MxAttribute(std::string name, double value);
  MxAttribute(std::string name, const Ints& values);

  std::string name;
  std::string text;
};

using MxAttributes = std::vector<MxAttribute>;

class SymBuilder;

// A value of the graph.
struct Sym {
  SymBuilder* builder = nullptr;
  Edge edge;
  DType dtype = DType::kUnknown;

  // The first output of `op` on this value and `others`, taken to have this value's type.
  Sym apply(std::string op, const MxAttributes& attributes = {}, const std::vector<Sym>& others = {}) const;
  Sym with(std::string op, const Sym& other) const { return apply(std::move(op), {}, {other}); }
  Sym with(std::string op, double scalar) const { return apply(std::move(op), {{"scalar", scalar}}); }
  Sym cast(DType to) const;
  Sym output(size_t position, DType type) const { return {builder, {edge.node, position}, type}; }
};

using Syms = std::vector<Sym>;

class SymBuilder {
 public:
  // Reserves a name for an input or an output.
  void reserve(const std::string& name) { names_.insert(name); }
  // Sets the prefix for the names of the nodes that follow.
  void set_scope(std::string scope) { scope_ = std::move(scope); }

  Sym input(const std::string& name, DType type, const Shape& shape);
  Sym constant(const Tensor& tensor, const std::string& hint = "");
  Sym statistic(const Tensor& tensor, const std::string& hint);  // an auxiliary state
  Sym op(std::string op, const Syms& inputs, const MxAttributes& attributes, DType type);
  void add_head(const Sym& value, const std::string& name);
  // Keeps an unused input alive. MXNet drops inputs that no output depends on, so the last output is
  // multiplied by a 1 that is derived from this input.
  void tie_to_last_head(const Sym& input);

  // MXNet can get a dynamic size only from a tensor that has it, so this records the first tensor with each
  // such size.
  void record_sizes(const Sym& value, const Shape& shape);
  // A float vector of ones whose length is this dynamic size. Refuses if no recorded tensor has that size.
  Sym ones_of_size(const Dim& size);

  // Which nodes the outputs depend on.
  std::vector<bool> live_nodes() const;
  // The graph and the parameters, without what the outputs do not depend on.
  Symbol symbol() const;
  std::vector<NamedArray> arrays() const;

 private:
  struct SizeSource {
    Dim size;
    Sym value;
    int64_t axis;
    int64_t rank;
  };

  std::string fresh_name(const std::string& hint);
  Sym stored(const Tensor& tensor, const std::string& hint, const std::string& prefix);

  Symbol symbol_ = {.version = 10901};
  std::map<size_t, NamedArray> arrays_;  // by node
  std::vector<SizeSource> size_sources_;
  Sym last_head_;
  std::set<std::string> names_;
  std::map<std::string, int64_t> repeats_;
  std::string scope_;
};

}  // namespace nnferry::mxnet::from_onnx
