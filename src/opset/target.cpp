#include "opset/target.h"

#include <algorithm>

#include "base/error.h"
#include "base/near_names.h"
#include "base/options.h"
#include "base/text.h"

namespace nnferry::opset {
namespace {

bool names(std::string_view entry, const Schema& schema) {
  if (entry == schema.name) return true;
  return !schema.domain.empty() && (entry == schema.domain || entry == schema.domain + "." + schema.name);
}

}  // namespace

bool Target::excludes(const Schema& schema) const {
  return std::ranges::any_of(without, [&](const std::string& entry) { return names(entry, schema); });
}

const Schema* Target::version_of(std::string_view op_type) const {
  const Schema* schema = find_schema("", op_type, opset);
  return schema != nullptr && schema->status == Status::kStandard && !excludes(*schema) ? schema : nullptr;
}

bool Target::has(std::string_view op_type, DType dtype) const {
  const Schema* schema = version_of(op_type);
  return schema != nullptr && schema->input(0) != nullptr && schema->input(0)->types.allows("tensor", dtype);
}

void require_known_names(const Target& target) {
  for (const std::string& entry : target.without) {
    if (std::ranges::any_of(all_schemas(), [&](const Schema& schema) { return names(entry, schema); }))
      continue;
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
