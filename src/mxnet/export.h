#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "ir/model.h"
#include "mxnet/files/params.h"
#include "mxnet/files/symbol.h"

namespace nnferry::mxnet {

struct Exported {
  Symbol symbol;
  std::vector<NamedArray> arrays;
  std::vector<std::string> notes;
  // What the outputs depend on but MXNet cannot express. If there are any, the symbol must not be used.
  std::vector<Problem> blockers;
  std::set<const Schema*> blocking_operators;
};

// The model must be topologically sorted, at `kOpset` and without functions. Its facts are inferred again.
Exported export_checkpoint(Model& model);

// Whether an operator of the default domain has a translation of its own.
bool exports(std::string_view op_type);

bool draws_random_numbers(const Node& node);

// The element type of a graph input or output in the exported checkpoint.
inline DType port_type(DType type) { return type == DType::kBool ? DType::kFloat : type; }

}  // namespace nnferry::mxnet
