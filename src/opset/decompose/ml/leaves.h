#pragma once

// Finding the leaf that each sample reaches in each tree, with tensor operators.

#include <functional>
#include <string>

#include "opset/decompose/ml/binary_trees.h"

namespace nnferry::opset {

// Takes a constant [leaves, columns], and a reduction such as "ReduceSum". It combines the rows of the leaves
// that a sample reaches, and gives [samples, columns].
using CombineLeaves = std::function<Term(Term table, const std::string& reduction)>;

// Walks all trees at once, a level at a time, with Gather. The tables are linear in the number of nodes.
CombineLeaves leaves_by_walking(Rewrite& r, Term features, const BinaryTrees& trees);

// Makes every test, and matches the answers with each leaf's path by MatMul. It needs no indices, but a
// matrix for each tree that is quadratic in its nodes, and it can only sum.
CombineLeaves leaves_by_products(Rewrite& r, Term features, const BinaryTrees& trees);

}  // namespace nnferry::opset
