#pragma once

// Building an MXNet graph. It has neither rank 0 nor bool: a scalar has shape (1,), and truth is 0 or 1.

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
DType carrier_of(DType type);
std::string type_name(DType type);  // as MXNet spells it

// An attribute, as the text that MXNet parses.
struct Setting {
  Setting(std::string name, std::string text) : name(std::move(name)), text(std::move(text)) {}
  Setting(std::string name, const char* text) : name(std::move(name)), text(text) {}
  template <std::integral Integer>
  Setting(std::string name, Integer value) : name(std::move(name)), text(std::to_string(value)) {}
  Setting(std::string name, double value);
  Setting(std::string name, const Ints& values);

  std::string name;
  std::string text;
};

using Settings = std::vector<Setting>;

class SymBuilder;

// A value of the graph.
struct Sym {
  SymBuilder* builder = nullptr;
  Edge edge;
  DType dtype = DType::kUnknown;

  // The first output of `op` on this value and `others`, taken to have this value's type.
  Sym apply(std::string op, const Settings& settings = {}, const std::vector<Sym>& others = {}) const;
  Sym with(std::string op, const Sym& other) const { return apply(std::move(op), {}, {other}); }
  Sym with(std::string op, double scalar) const { return apply(std::move(op), {{"scalar", scalar}}); }
  Sym cast(DType to) const;
  Sym output(size_t position, DType type) const { return {builder, {edge.node, position}, type}; }
};

using Syms = std::vector<Sym>;

class SymBuilder {
 public:
  // Keeps a name for an input or an output.
  void reserve(const std::string& name) { names_.insert(name); }
  // Nodes are named after it from now on.
  void set_scope(std::string scope) { scope_ = std::move(scope); }

  Sym input(const std::string& name, DType type, const Shape& shape);
  Sym constant(const Tensor& tensor, const std::string& hint = "");
  Sym statistic(const Tensor& tensor, const std::string& hint);  // an auxiliary state
  Sym op(std::string op, const Syms& inputs, const Settings& settings, DType type);
  void add_head(const Sym& value, const std::string& name);
  // MXNet knows only the inputs that an output depends on, so the last head is multiplied by a 1 made of
  // this.
  void tie_to_last_head(const Sym& input);

  // MXNet takes a free size only from a value that has it, so each is remembered where it first appears.
  void offer_sizes(const Sym& value, const Shape& shape);
  // A float vector of ones of this free size. Refuses if no value has it.
  Sym ones_of_size(const Dim& size);

  // Which nodes the heads need.
  std::vector<bool> live_nodes() const;
  // The live part.
  Symbol symbol() const;
  std::vector<NamedArray> arrays() const;

 private:
  struct Donor {
    Dim size;
    Sym value;
    int64_t axis;
    int64_t rank;
  };

  std::string fresh_name(const std::string& hint);
  Sym stored(const Tensor& tensor, const std::string& hint, const std::string& prefix);

  Symbol symbol_ = {.version = 10901};
  std::map<size_t, NamedArray> arrays_;  // by node
  std::vector<Donor> donors_;
  Sym last_head_;
  std::set<std::string> names_;
  std::map<std::string, int64_t> repeats_;
  std::string scope_;
};

}  // namespace nnferry::mxnet::from_onnx
