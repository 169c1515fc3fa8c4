#include "engine/lowering/lowering.h"

#include "ir/traversal.h"

namespace nnferry::engine {

#define NNFERRY_FAMILY(name) Family name##_family();
#include "engine/lowering/families.inc"
#undef NNFERRY_FAMILY

namespace {

std::vector<Rule> collect(std::span<const Rule> Family::*table) {
  const Family families[] = {
#define NNFERRY_FAMILY(name) name##_family(),
#include "engine/lowering/families.inc"
#undef NNFERRY_FAMILY
  };
  std::vector<Rule> entries;
  for (const Family& family : families)
    entries.insert(entries.end(), (family.*table).begin(), (family.*table).end());
  return entries;
}

}  // namespace

const std::vector<Rule>& all_rules() {
  static const std::vector<Rule> entries = collect(&Family::rules);
  return entries;
}

const std::vector<Rule>& all_patterns() {
  static const std::vector<Rule> entries = collect(&Family::patterns);
  return entries;
}

std::optional<Lowering> try_rule(const Rule& entry, const Node& node, const Context& context) {
  if (!node.schema) return std::nullopt;
  if (!entry.op.empty() && (node.op_type != entry.op || node.schema->domain != entry.domain))
    return std::nullopt;
  try {
    return entry.lower(context.operands_of(node), context);
  } catch (const NotKnown&) {
    // An operand is set at run time.
  } catch (const Error&) {
    // The reference kernel reports it when the node runs.
  }
  return std::nullopt;
}

bool reads_only_the_shape(const Node& node) { return node.is("Shape") || node.is("Size"); }

const Node* sole_data_user(const Value& value) { return sole_user(value, reads_only_the_shape); }

const Node* Context::free_user(const Value* value) const {
  const Node* user = value ? sole_data_user(*value) : nullptr;
  return is_free(user) ? user : nullptr;
}

}  // namespace nnferry::engine
