#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "ops/core/operands.h"
#include "opset/target.h"
#include "rewrite/patch.h"
#include "rewrite/term.h"

namespace nnferry::opset {

// What a replacement may rely on if a profile leaves no exact one. The report names it.
enum class Assumption { kFiniteValues, kFiniteScores, kIntegersFitFloat, kIntegersFitInt32 };
using Assumptions = std::set<Assumption>;

// What a version step or a decomposition works on: one node, a draft of that node at the next version, and a
// builder. The builder creates nodes of the newest opset, which are then converted to the target too. To
// refuse, call `unsupported`; the graph then stays as it was.
class Rewrite : public Patch {
 public:
  // `next` is null where the node is to be replaced by other operators.
  Rewrite(const Model& model, Node& node, const Schema* next, const Target& target);

  const Target& target() const { return target_; }

  // Reading the original node. Operands have the names of the node's own version, whether they are attributes
  // or inputs.
  Term term(Value* value) { return {*this, value}; }
  Term input(size_t position);  // fails if the input is omitted
  Term input(std::string_view name);
  std::optional<Term> optional_input(std::string_view name);
  bool wants(size_t output) const;  // whether anything uses the output
  bool has(std::string_view name) const;
  bool is_known(std::string_view name) const;  // whether its value is known before running

  // As in Operands, but these refuse the rewrite if the operand is only known at run time.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback) != 0; }
  std::string text(std::string_view name, std::optional<std::string_view> fallback = {}) const;
  Ints integers(std::string_view name) const { return known(name).integers(name); }
  std::vector<double> reals(std::string_view name) const { return known(name).reals(name); }
  std::vector<std::string> texts(std::string_view name) const { return known(name).texts(name); }
  std::optional<Tensor> tensor(std::string_view name) const { return known(name).tensor(name); }

  // Editing the draft, which starts as a copy of the node. An attribute whose default differs in the next
  // version is set to its old default. An attribute that the next version lacks must be dropped, or the
  // rewrite is refused.
  void set(Attribute attribute);
  void drop(std::string_view name);                     // an attribute or an input of the node
  void drop_default(std::string_view name);             // refuses if the node sets another value
  void set_input(std::string_view name, Value* value);  // named as in the next version
  void set_inputs(Values inputs) { draft_inputs_ = std::move(inputs); }
  void keep_outputs(size_t count);  // refuses if a dropped output is used
  void attribute_to_input(std::string_view name);
  void input_to_attribute(std::string_view name);
  void make_axes_non_negative(std::string_view attribute, int64_t added_axes = 0);

  // Adds the draft to the graph and returns its outputs, for a step that needs to post-process them. If the
  // next version lacks an input's element type, the node computes in a wider type where that is exact.
  Values stepped();
  // Makes the draft the replacement, unless `replace_with` was called.
  void finish();
  const Node* stepped_node() const { return stepped_; }

  // For reading the operands of another node, such as the producer of an input.
  Rewrite reader_of(Node& other) const { return {model(), other, nullptr, target_}; }
  // Adds a node of the same operator and version as `other`, and returns its outputs.
  Values repeat(const Node& other, const Values& inputs, Attributes attributes);
  Values repeat(const Node& other, const Values& inputs) { return repeat(other, inputs, other.attributes()); }
  // Adds a copy of `other` that will be decomposed, even if the target has its operator.
  Values repeat_decomposed(const Node& other);
  const Node* node_to_decompose() const { return to_decompose_; }

  void assume(Assumption assumption) { assumptions_.insert(assumption); }
  const Assumptions& assumptions() const { return assumptions_; }

 private:
  const Operands& known(std::string_view name) const;
  void keep_changed_defaults();
  void require_fit(const Node& next) const;

  const Schema* next_;
  const Target& target_;
  std::vector<const Fact*> facts_;
  Operands operands_;
  Values draft_inputs_;
  Attributes draft_attributes_;
  size_t draft_outputs_;
  const Node* stepped_ = nullptr;
  const Node* to_decompose_ = nullptr;
  Assumptions assumptions_;
};

}  // namespace nnferry::opset
