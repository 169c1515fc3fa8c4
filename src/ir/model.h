#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace nnferry {

inline constexpr int kMaxCallDepth = 128;

struct OpsetImport {
  std::string domain;
  int64_t version = 0;
  Annotations annotations;
};

using OpsetImports = std::vector<OpsetImport>;

// Where a domain is imported twice, the last import counts, as in ONNX Runtime.
std::optional<int64_t> imported_opset(const OpsetImports& imports, std::string_view domain = "");
// Changes every import of the domain, or adds one.
void set_opset(OpsetImports& imports, std::string_view domain, int64_t version);

// A model-local function. Its parameters are the inputs and outputs of `body`.
struct Function {
  std::string domain;
  std::string name;
  std::string overload;
  std::vector<std::string> attribute_names;  // those without a default
  OpsetImports opsets;
  Annotations annotations;
  std::unique_ptr<Graph> body = std::make_unique<Graph>();
  Attributes attribute_defaults;
};

struct Model {
  int64_t ir_version = 0;
  OpsetImports opsets;
  std::string producer_name;
  std::string producer_version;
  std::string domain;
  int64_t model_version = 0;
  Annotations annotations;
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  std::vector<Function> functions;
  // The file that this model, or the one it was derived from, was read from. Saving to another path never
  // overwrites that file's external data.
  std::string origin;

  // The local function that `call` names, or null.
  const Function* find_function(const Node& call) const;
  // Whether an initializer that is also an input may be replaced by the caller.
  bool inputs_override_initializers() const { return ir_version >= 4; }
};

// Sets the schema of every node from the opset imports. A standard domain that is not imported counts as its
// newest opset, as in ONNX Runtime. Operators of an opset newer than we know stay unresolved.
void resolve_operators(Model& model);

}  // namespace nnferry
