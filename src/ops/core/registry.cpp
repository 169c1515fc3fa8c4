#include "ops/core/registry.h"

#include <string_view>
#include <unordered_map>

namespace nnferry {

#define NNFERRY_FAMILY(name) Operators name##_operators();
#include "ops/core/families.inc"
#undef NNFERRY_FAMILY

namespace {

std::unordered_multimap<std::string_view, const Operator*> index_operators() {
  const Operators families[] = {
#define NNFERRY_FAMILY(name) name##_operators(),
#include "ops/core/families.inc"  // NOLINT(readability-duplicate-include)
#undef NNFERRY_FAMILY
  };
  std::unordered_multimap<std::string_view, const Operator*> index;
  for (const Operators family : families) {
    for (const Operator& op : family) index.emplace(op.name, &op);
  }
  return index;
}

}  // namespace

const Operator* find_operator(const Schema* schema) {
  static const auto index = index_operators();
  if (schema == nullptr) return nullptr;
  for (auto [entry, end] = index.equal_range(schema->name); entry != end; ++entry) {
    if (entry->second->traits.domain == schema->domain) return entry->second;
  }
  return nullptr;
}

}  // namespace nnferry
