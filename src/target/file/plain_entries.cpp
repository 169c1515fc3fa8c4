#include "target/file/plain_entries.h"

#include <algorithm>

#include "base/near_names.h"
#include "base/text.h"

namespace nnferry::target {

const JsonEntry& required_member(const JsonEntry& object, std::string_view key) {
  const JsonEntry* member = object.member(key);
  if (member == nullptr) object.reject(fmt::format("the key {} is missing", quote(key)));
  return *member;
}

void require_among(const JsonEntry& entry, const std::string& name, const Words& known,
                   std::string_view kind) {
  if (std::ranges::count(known, name) > 0) return;
  std::string remedy = suggest_names(name, known);
  if (remedy.empty() && !known.empty()) remedy = "there are " + join(known);
  entry.reject(fmt::format("there is no {} {}", kind, quote(name)), remedy);
}

Interval read_interval(const JsonEntry& entry) {
  if (entry.is(JsonType::kNumber)) return {entry.whole_number(), entry.whole_number()};
  if (!entry.is(JsonType::kList) || entry.items().size() != 2)
    entry.reject("expected [first, last] or one number");
  const JsonEntry& last = entry.items().back();
  const Interval interval = {entry.items().front().whole_number(),
                             last.is(JsonType::kNull) ? Interval::kUnbounded : last.whole_number()};
  if (interval.first > interval.last) entry.reject("the range ends before it starts");
  return interval;
}

DTypes read_types(const JsonEntry& entry) {
  DTypes types;
  for (const JsonEntry& item : entry.items()) {
    const DType type = dtype_named(item.text()).value_or(DType::kUnknown);
    if (type == DType::kUnknown) {
      Words known;
      for (int code = 1; code < kDTypeCount; ++code) known.emplace_back(name_of(dtype_from_code(code)));
      require_among(item, item.text(), known, "element type");
    }
    types.push_back(type);
  }
  return types;
}

Words read_names(const JsonEntry& entry, const Words* known, std::string_view kind) {
  Words names;
  for (const JsonEntry& item : entry.items()) {
    if (known != nullptr) require_among(item, item.text(), *known, kind);
    names.push_back(item.text());
  }
  return names;
}

}  // namespace nnferry::target
