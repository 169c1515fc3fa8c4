#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "mxnet/from_onnx/sym.h"
#include "ops/core/operands.h"

namespace nnferry::mxnet::from_onnx {

// The state of an export in progress.
struct ExportState {
  SymBuilder builder;
  std::unordered_map<const Value*, Sym> values;
  std::set<std::string> notes;

  // The MXNet value of an ONNX value. A constant becomes a parameter on first use.
  Sym value_of(const Value* value);
};

// What a translation sees: the operands of a node at `kOpset`. All its inputs and outputs have a known rank.
class OnnxNode : public Operands {
 public:
  OnnxNode(const Node& node, std::span<const Fact* const> inputs, ExportState& state)
      : Operands(node, inputs), state_(state) {}

  SymBuilder& builder() const { return state_.builder; }
  Sym sym(size_t position) const { return state_.value_of(node().input(position)); }
  // Refuses integers, which most of MXNet's operators lack or round through float32.
  Sym real_sym(size_t position) const;
  // Refuses all but float32.
  Sym float_sym(size_t position) const;
  // Refuses an input that is not a constant.
  const Tensor& constant(size_t position) const;

  const Shape& result_shape(size_t output = 0) const { return *node().output(output)->fact.shape; }
  DType result_type(size_t output = 0) const { return compute_type_of(node().output(output)->fact.dtype); }
  // Whether something reads the output.
  bool needs(size_t output) const { return wants(output) && node().output(output)->is_used(); }
  int64_t axis() const { return normalize_axis(integer("axis"), rank(0)); }

  void note(std::string text) const { state_.notes.insert(std::move(text)); }

 private:
  ExportState& state_;
};

// To refuse, a translation calls `unsupported`. The operator's decomposition is tried next.
struct Translation {
  std::string_view op;
  Syms (*translate)(const OnnxNode& n, const char* target);  // a value for each output that is needed
  const char* target = "";  // the MXNet operator, where several rows share a function
};

using Translations = std::span<const Translation>;

Translations elementwise_translations();
Translations layer_translations();
Translations movement_translations();
Translations recurrent_translations();
Translations reduction_translations();
Translations creation_translations();
Translations window_translations();

}  // namespace nnferry::mxnet::from_onnx
