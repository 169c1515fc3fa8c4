#pragma once

// The types in which MXNet's NumPy operators compute.

#include <utility>
#include <vector>

#include "mxnet/to_onnx/mx_node.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {

inline bool is_from_mxnet_2(const MxNode& n) { return n.symbol().version >= 20000; }

// The node's inputs in their common type. Unlike in NumPy, any float wins over any integer.
std::vector<Term> promoted_inputs(Builder& b, MxNode& n);
// The same for two inputs, from position `first` on.
std::pair<Term, Term> promoted_pair(Builder& b, MxNode& n, size_t first = 0);
// Casts `x` to the type in which it is combined with the node's attribute `scalar`.
Term promoted_for_scalar(Term x, MxNode& n);
// Integers and booleans become float32.
Term as_real(Term x);

}  // namespace nnferry::mxnet
