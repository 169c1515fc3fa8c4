#include "engine/lowering/lowering.h"

#include "base/text.h"
#include "ir/traversal.h"
#include "ops/traits/query.h"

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

OrDecline<Lowering> try_rule(const Rule& rule, const Node& node, const Context& context) {
  if (!node.schema) return not_applicable();
  if (!rule.op.empty() && (node.op_type != rule.op || node.schema->domain != rule.domain))
    return not_applicable();
  return declining_on_error(node, context, [&] { return rule.lower(context.operands_of(node), context); });
}

Decline run_time_parameter(const Node& node, const Constants& constants) {
  std::vector<std::string> names;
  for (size_t position = 1; position < node.inputs().size(); ++position) {
    const Value* input = node.input(position);
    if (input && !constants.contains(input)) names.push_back(reason_text(input));
  }
  if (names.empty()) return decline("a parameter is not known before the run");
  return decline("the input {} is not constant", join(names, " or "));
}

std::optional<Decline> check_constant_floats(const Value* input, const Constants& constants) {
  if (constants.find_floats(input)) return std::nullopt;
  const Datum* constant = constants.find(input);
  if (!constant) return not_constant(input);
  return constant->dtype() == DType::kFloat ? decline("{} is empty", input)
                                            : unsupported_type(constant->dtype());
}

bool reads_only_the_shape(const Node& node) { return has_class(node, OpClass::kReadsOnlyShape); }

const Node* sole_data_user(const Value& value) { return sole_user(value, reads_only_the_shape); }

const Node* Context::unclaimed_user(const Value* value) const {
  const Node* user = value ? sole_data_user(*value) : nullptr;
  return is_unclaimed(user) ? user : nullptr;
}

}  // namespace nnferry::engine
