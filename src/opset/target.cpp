#include "opset/target.h"

#include <algorithm>

#include "base/error.h"
#include "base/near_names.h"
#include "base/options.h"
#include "base/text.h"
#include "ir/traversal.h"
#include "ops/fused/channel_blocks.h"
#include "target/legality.h"

namespace nnferry::opset {
namespace {

bool names(std::string_view entry, const std::string& domain, const std::string& op_type) {
  if (entry == op_type || (entry == "com.microsoft" && domain == kBlockedDomain)) return true;
  return !canonical_domain(domain).empty() && (entry == domain || entry == domain + "." + op_type);
}

bool names(std::string_view entry, const Schema& schema) { return names(entry, schema.domain, schema.name); }

bool names(std::string_view entry, const Model& model) {
  bool is_used = !canonical_domain(entry).empty() && imported_opset(model.opsets, entry);
  for_each_node(model, [&](const Node& node) { is_used |= names(entry, node.domain, node.op_type); });
  return is_used;
}

}  // namespace

bool Target::excludes(const Schema& schema) const {
  return std::ranges::any_of(without, [&](const std::string& entry) { return names(entry, schema); });
}

bool Target::excludes(const Node& node) const {
  return std::ranges::any_of(
      without, [&](const std::string& entry) { return names(entry, node.domain, node.op_type); });
}

const Schema* Target::version_of(std::string_view op_type) const {
  const Schema* schema = find_schema("", op_type, opset);
  return schema != nullptr && schema->status == Status::kStandard && !excludes(*schema) ? schema : nullptr;
}

bool Target::has(std::string_view op_type) const {
  const Schema* schema = version_of(op_type);
  return schema != nullptr && (!profile || target::has_operator(*profile, *schema));
}

bool Target::has(std::string_view op_type, DType dtype) const {
  const Schema* schema = version_of(op_type);
  const Parameter* first = schema != nullptr ? schema->input(0) : nullptr;
  if (first == nullptr || !first->types.allows("tensor", dtype)) return false;
  return !profile || target::takes_type(*profile, *schema, *first, dtype);
}

void require_known_names(const Target& target, const Model& model) {
  for (const std::string& entry : target.without) {
    if (std::ranges::any_of(all_schemas(), [&](const Schema& schema) { return names(entry, schema); }))
      continue;
    if (names(entry, model)) continue;
    std::vector<std::string> known;
    for (const Schema& schema : all_schemas()) {
      known.push_back(schema.name);
      if (!schema.domain.empty() && entry.find('.') != std::string::npos)
        known.insert(known.end(), {schema.domain, schema.domain + "." + schema.name});
    }
    const std::string suggestion = suggest_names(entry, known);
    fail("{} names {}, which is no operator; {}", Option::kWithout, quote(entry),
         suggestion.empty() ? "see `nnferry ops onnx`" : suggestion);
  }
}

}  // namespace nnferry::opset
