#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/node.h"
#include "target/profile.h"
#include "target/retyping.h"

namespace nnferry::target {

// Why a node is not legal for a profile.
struct Violation {
  // In the order in which they are checked.
  enum class Reason {
    kOperator,
    kVersion,
    kType,
    kRank,
    kAttribute,
    kPresent,
    kNotConstant,
    kValue,
    kPattern
  };

  Reason reason;
  std::string what;     // "opencv-4.10 takes 'A' as float or int32, not as bool"
  std::string subject;  // the attribute, input or output at fault, by its name in the schema
  // For a pattern, its nodes with the root first. Rewriting any of them may cure it.
  std::vector<const Node*> nodes;
};

// Nothing if the node is legal. It is judged at its own version and by the facts of its values; a type or
// rank that is unknown passes. Where no form fits, the answer is that of the form that came closest. A
// pattern counts against each of its nodes. Subgraphs are not visited, and a call of a local function counts
// as an operator that the runtime lacks. A Constant is always legal, as an initializer is.
std::optional<Violation> why_illegal(const Profile& profile, const Node& node, const Retyping& retyping = {});

inline bool is_legal(const Profile& profile, const Node& node) { return !why_illegal(profile, node); }

// For choosing among nodes that are not built yet: whether some form has this version of the operator, and
// takes its main operand in this type.
bool has_operator(const Profile& profile, const Schema& schema);
bool has_operator(const Profile& profile, const Schema& schema, DType dtype);
// Likewise for any input or output.
bool takes_type(const Profile& profile, const Schema& schema, const Parameter& parameter, DType dtype);

// The first input that may have several types, such as X of Where. If there is none, the first such output,
// and otherwise the first output.
const Parameter& main_parameter(const Schema& schema);

}  // namespace nnferry::target
