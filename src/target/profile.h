#pragma once

// What a runtime or a vendor's toolchain accepts. docs/profiles.md describes the file that holds it.

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/tensors/dtype.h"
#include "target/pattern.h"

namespace nnferry::target {

inline constexpr int kProfileFormat = 1;
// As an operator's name: every operator that has no entry of its own.
inline constexpr std::string_view kOtherOperators = "*";

// Both ends count.
struct Interval {
  static constexpr int kUnbounded = std::numeric_limits<int>::max();

  int first = 0;
  int last = kUnbounded;

  bool contains(int64_t number) const { return first <= number && number <= last; }
  bool operator==(const Interval&) const = default;
};

using DTypes = std::vector<DType>;

// A list attribute matches a list that equals it. It also matches if each of its elements is among the single
// values of the choices.
using AttributeValue = std::variant<double, std::string, std::vector<double>, std::vector<std::string>>;
using AttributeChoices = std::map<std::string, std::vector<AttributeValue>>;

// One way in which an operator may be used. What a form does not mention is allowed.
struct Form {
  Interval versions;  // of the operator, not of the opset
  // By the name of an input or output. The empty name stands for the main operand; see `main_parameter`.
  std::map<std::string, DTypes> types;
  // Likewise, but the empty name stands for the highest rank among all inputs and outputs.
  std::map<std::string, Interval> ranks;
  AttributeChoices attributes;        // an attribute that is left out counts with its default
  std::vector<std::string> absent;    // attributes, inputs and outputs that must be left out
  std::vector<std::string> present;   // attributes and inputs that must be given
  std::vector<std::string> constant;  // inputs
  // By the name of an input: the range of its elements, if it is a constant.
  std::map<std::string, Interval> values;

  bool operator==(const Form&) const = default;
};

// What must hold of a named value for a pattern to match.
struct Condition {
  std::optional<DTypes> types;
  Interval ranks;
  std::map<int, Interval> sizes;  // by axis; a negative one counts from the end
  std::optional<bool> constant;
  std::vector<AttributeValue>
      values;  // if there are any, it is a constant whose elements match as a list does
  // These are about the attributes of the node that computes it.
  AttributeChoices attributes;
  std::vector<std::string> absent;
  std::vector<std::string> present;

  bool operator==(const Condition&) const = default;
};

// Nodes that are each legal, but that the runtime refuses or miscomputes together.
struct Avoided {
  Pattern pattern;
  std::map<std::string, Condition> where;
  std::string reason;

  bool operator==(const Avoided&) const = default;
};

// What a file extends has been merged in.
struct Profile {
  std::string name;
  std::string runtime;  // "opencv": the driver that runs it. Empty if there is none.
  std::string version;  // of the runtime
  std::string description;
  bool probed = false;

  // By domain, with "" for the default one. Other domains are not legal.
  std::map<std::string, Interval, std::less<>> opsets;
  std::optional<int> ir_version;  // the highest
  bool external_data = true;
  bool free_sizes = true;
  bool computes_in_float16 = false;  // also where the model says float32
  bool unused_inputs = true;         // whether the model may have an input that no node reads
  // It works out shape arithmetic apart from its kernels. So integers that follow from the inputs' sizes need
  // no legal node, and count as constants.
  bool folds_shapes = false;
  // Of the simplifier, for a converter that recognizes layers by the form in which exporters write them.
  std::vector<std::string> skipped_passes;
  std::optional<DTypes> input_types;
  std::optional<DTypes> output_types;

  // By `operator_key`. A node must fit one of the forms; without any, the runtime lacks the operator.
  std::map<std::string, std::vector<Form>, std::less<>> operators;
  std::vector<Avoided> avoid;

  bool operator==(const Profile&) const = default;
};

// "Relu", "ai.onnx.ml.Scaler"
std::string operator_key(std::string_view domain, std::string_view op_type);

// The operator's entry, or else that of `kOtherOperators`. Empty if its domain is not among the opsets.
const std::vector<Form>& forms_of(const Profile& profile, std::string_view domain, std::string_view op_type);

}  // namespace nnferry::target
