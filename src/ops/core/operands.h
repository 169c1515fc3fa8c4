#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "ir/node.h"

namespace nnferry {

// Thrown when inference asks for something that is only known at run time. Facts already set on the outputs
// are kept.
struct NotKnown {};

// What an operator's `read` sees: its version, its attributes and the facts of its inputs. In a run, every
// input tensor is a constant, so NotKnown is never thrown.
class Operands {
 public:
  // One fact for each input; null where it is omitted.
  Operands(const Node& node, std::span<const Fact* const> inputs) : node_(node), inputs_(inputs) {}

  const Node& node() const { return node_; }
  int version() const { return node_.schema->version; }

  size_t input_count() const { return inputs_.size(); }
  bool has_input(size_t position) const { return position < inputs_.size() && inputs_[position] != nullptr; }
  size_t output_count() const { return node_.outputs().size(); }
  bool wants(size_t output) const { return node_.output(output) != nullptr; }

  const Fact& input(size_t position) const;
  DType dtype(size_t position) const { return input(position).dtype; }
  // These throw NotKnown for an unknown rank.
  const Shape& shape(size_t position) const;
  const Shape& shape(size_t position, int64_t required_rank) const;
  int64_t rank(size_t position) const { return std::ssize(shape(position)); }
  // For an input that must have this rank. If its shape is unknown, returns that many unknown sizes so that
  // inference can continue.
  Shape shape_or_unknown(size_t position, int64_t required_rank) const;

  // The functions below find an operand by name, whether this version of the operator makes it an attribute
  // or an input.
  bool has(std::string_view name) const;       // the node provides it
  bool run_time(std::string_view name) const;  // it is an input whose value is only known at run time

  // If the node omits the operand, these return the schema's default, or else `fallback`. Without either, a
  // single value is an error and a list is empty. They throw NotKnown for a run-time value.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback) != 0; }
  std::string text(std::string_view name, std::optional<std::string_view> fallback = {}) const;
  Ints integers(std::string_view name) const;
  std::vector<double> reals(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  std::optional<Tensor> tensor(std::string_view name) const;

  // Integers as symbolic expressions; those computed at run time become unknowns. NotKnown is thrown only if
  // the length of the list is unknown or too large to track.
  std::vector<Dim> dims(std::string_view name) const;
  Dim dim(std::string_view name, std::optional<int64_t> fallback = {}) const;

  const Graph& graph(std::string_view name) const;

  // A string operand as an enum whose members are in the order of `choices`. The first choice is the
  // fallback.
  template <class Enum>
  Enum choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
    return static_cast<Enum>(choice_position(name, choices));
  }

 private:
  const Fact* named_input(std::string_view name) const;
  size_t choice_position(std::string_view name, std::initializer_list<std::string_view> choices) const;

  const Node& node_;
  std::span<const Fact* const> inputs_;
};

}  // namespace nnferry
