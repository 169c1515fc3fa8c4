#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/compile/constants.h"
#include "engine/lowering/lowering.h"
#include "interp/interpreter.h"
#include "runtime/lazy.h"

namespace nnferry::engine {

// The number of a value in its program, so that a run needs no hash lookups.
using Register = size_t;
constexpr Register kOmitted = 0;
// The datum that each register has in the current run.
using Registers = std::span<const Datum* const>;

// What the rules have answered for an operation.
struct Candidates {
  std::vector<Lowering> lowerings;  // in the order in which they are tried
  Declines declines;                // of the other rules
};

// A node, or a group of nodes that one lowering covers. A group is followed by an operation for each of its
// nodes, and these are skipped if it binds.
struct Operation {
  std::vector<const Node*> nodes;  // each after those that it depends on
  std::shared_ptr<const runtime::Lazy<Candidates>> candidates;
  // These are not set for a group.
  std::vector<Register> inputs;
  std::vector<Register> outputs;
  std::vector<Register> last_uses;  // what no later operation needs, and is no output of the graph
  bool has_bodies = false;

  bool is_group() const { return nodes.size() > 1; }
};

// A graph with its constants evaluated and its lowerings chosen. It knows no shapes.
struct Program {
  struct Entry {
    const Value* value;
    Register index;
  };
  struct Output {
    Register index;
    bool can_move;  // a node computes it, and no later output is the same value
  };

  Constants constants;
  std::vector<Operation> operations;
  std::unordered_map<const Value*, Register> registers;
  std::vector<Entry> inputs;    // those that are not constant, in the graph's order
  std::vector<Entry> captures;  // likewise, of the values of enclosing graphs
  std::vector<Output> outputs;
  std::unordered_map<std::string_view, Register> inputs_by_name;
  Notes notes;
};

// Initializers are constants, except the `overridden` ones. `outer` has the constants of the enclosing graph.
Program compile(const Graph& graph, const Interpreter& interpreter, const Values& overridden,
                const Constants& outer);

}  // namespace nnferry::engine
