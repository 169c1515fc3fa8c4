#include "engine/lowering/decline.h"

#include <algorithm>

#include "base/text.h"

namespace nnferry::engine {

Decline Decline::from(const Error& error) {
  Decline why([text = std::string(error.what())] { return "error: " + text; });
  why.is_error_ = true;
  return why;
}

std::string reason_text(DType type) { return std::string(name_of(type)); }
std::string reason_text(const Value* value) { return value ? quote(value->name()) : "(omitted)"; }
std::string reason_text(const Ints& sizes) { return to_string(sizes); }
std::string reason_text(std::string_view text) { return printable(text); }
std::string reason_text(int64_t number) { return std::to_string(number); }

std::string explain(const Node& node, std::span<const Decline> declines) {
  std::vector<std::string> reasons;
  for (const Decline& why : declines) {
    if (!why.has_reason()) continue;
    std::string reason = why.reason();
    if (std::ranges::count(reasons, reason) == 0) reasons.push_back(std::move(reason));
  }
  return reasons.empty() ? printable(node.op_type) + " has no optimized kernel" : join(reasons, "; ");
}

void note_if_error(const Node& node, const Decline& why, Notes& notes) {
  if (why.is_error())
    notes.push_back(node.place().text + ": a lowering was skipped after an " + why.reason());
}

}  // namespace nnferry::engine
