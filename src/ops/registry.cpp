#include "ops/registry.h"

#include <unordered_map>

namespace nnferry {

#define NNFERRY_FAMILY(name) Operators name##_operators();
#include "ops/families.inc"
#undef NNFERRY_FAMILY

namespace {

std::unordered_map<const Schema*, const Operator*> index_operators() {
  const Operators families[] = {
#define NNFERRY_FAMILY(name) name##_operators(),
#include "ops/families.inc"  // NOLINT(readability-duplicate-include)
#undef NNFERRY_FAMILY
  };
  std::unordered_map<const Schema*, const Operator*> index;
  for (const Operators family : families) {
    for (const Operator& op : family) {
      for (const Schema& schema : versions_of(op.traits.domain, op.name)) index[&schema] = &op;
    }
  }
  return index;
}

}  // namespace

const Operator* find_operator(const Schema* schema) {
  static const auto index = index_operators();
  const auto entry = index.find(schema);
  return entry != index.end() ? entry->second : nullptr;
}

}  // namespace nnferry
