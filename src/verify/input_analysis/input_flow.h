#pragma once

// Following an input's elements through the nodes that only move, cast, scale or shift them.

#include <vector>

#include "ir/value.h"

namespace nnferry {

// `scale * x + offset`, with one pair for all elements or one for each channel.
struct AffineMap {
  struct Channel {
    double scale = 1;
    double offset = 0;

    double invert(double result) const { return (result - offset) / scale; }
  };

  std::vector<Channel> channels = {{}};
  int64_t axis = -1;  // of the channels, counted from the back

  bool is_identity() const;
};

// A node that reads the elements of an input, after `map`.
struct InputUse {
  const Value* value;  // the operand
  Use use;
  AffineMap map;
  bool is_clipped;   // some elements may have been replaced on the way
  bool is_mirrored;  // they have passed through Abs
  bool is_last;      // the elements are followed no further
};

// The uses of an input's elements, in subgraphs too. The facts must be set. Nodes that read only the shape
// are left out.
std::vector<InputUse> trace_input(const Value& input);

}  // namespace nnferry
