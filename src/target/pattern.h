#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nnferry::target {

// A small tree of nodes, such as `Mul(s=HardSigmoid(_), x)`. Each part stands for a value.
struct Pattern {
  std::string name;                    // or empty. Parts of one name are the same value.
  std::vector<std::string> operators;  // one of these computes it, by `operator_key`; empty for any value
  std::vector<Pattern> inputs;         // the node's first inputs, in order

  bool operator==(const Pattern&) const = default;
};

// Fails on wrong syntax, and unless the root is a node.
Pattern parse_pattern(std::string_view text);
std::string to_string(const Pattern& pattern);

}  // namespace nnferry::target
