#pragma once

// A probe model in one line: ONNX text whose operands are written in place.
//
//   Conv<pads=[1,1,1,1]>(x, w)   a node; `TopK:2(...)` has two outputs. The outermost gives the model's
//   outputs. [1,8]   int64[1,8]           an input with seeded values; the type is float by default
//   [1,8]~0.5:2   [1,8]~0..9     the same within a range, of reals or of whole numbers
//   const [4,3]                  a weight with seeded values
//   0.5   3   {1,2}   [2]{1,2}   a constant; without a point or a type, numbers are int64
//   fed {1,2}                    an input with these values
//   _                            an omitted input
//   x=...   x                    names a value, and uses it again
//   @Relu(...)                   a node that only feeds a pattern, and is no part of it
//   T[1,8]   $T   [*]            a type that the probe varies, its number, and a shape whose rank it varies

#include <string>

#include "ir/model.h"
#include "probe/rows.h"

namespace nnferry::probe {

inline constexpr int kUsualRank = 4;
inline constexpr int kHighestRank = 6;

// What `T` and `[*]` stand for.
struct Placeholders {
  DType dtype = DType::kFloat;
  int rank = kUsualRank;
};

struct FedModel {
  Model model;
  Feeds feeds;
};

// The outputs have no declared types yet.
FedModel build_expression(const Row& row, const Placeholders& placeholders, OpsetImports opsets);

bool varies_type(const Row& row);
bool varies_rank(const Row& row);
// Whether the value comes from a node marked with `@`.
bool is_context(const Value& value);

}  // namespace nnferry::probe
