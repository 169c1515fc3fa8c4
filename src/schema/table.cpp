#include <algorithm>
#include <mutex>
#include <tuple>
#include <utility>

#include "schema/schema.h"
#include "schema/signature_row.h"

namespace nnferry {
namespace {

constexpr SignatureRow kRows[] = {
#include "schema/foreign.inc"
#include "schema/signatures.inc"
};

// The last opset of the default domain that each IR version held, from IR version 3 on.
constexpr int kFirstIrVersion = 3;
constexpr int kLastOpsetOfIrVersion[] = {8, 9, 10, 11, 14, 18, 20, 22, 23, 24, 27, 29};

constexpr int highest_version_in(std::string_view domain) {
  int highest = 0;
  for (const SignatureRow& row : kRows) {
    if (row.domain == domain) highest = std::max(highest, row.version);
  }
  return highest;
}

using OperatorKey = std::pair<std::string_view, std::string_view>;

OperatorKey key_of(const SignatureRow* row) { return {row->domain, row->name}; }

// Parsing every row takes longer than loading and running a small model, so each waits for its first use.
class Table {
 public:
  Table() : schemas_(std::size(kRows)), parsed_(std::size(kRows)) {
    for (const SignatureRow& row : kRows) rows_.push_back(&row);
    std::sort(rows_.begin(), rows_.end(), [](const SignatureRow* a, const SignatureRow* b) {
      return std::tie(a->domain, a->name, a->version) < std::tie(b->domain, b->name, b->version);
    });
  }

  std::span<const Schema> all() { return parse(0, rows_.size()); }

  std::span<const Schema> versions(const OperatorKey& key) {
    const auto first = std::ranges::lower_bound(rows_, key, {}, key_of);
    return parse(first - rows_.begin(), std::ranges::upper_bound(rows_, key, {}, key_of) - first);
  }

 private:
  std::span<const Schema> parse(size_t first, size_t count) {
    for (size_t position = first; position < first + count; ++position) {
      std::call_once(parsed_[position], [&] { schemas_[position] = parse_signature(*rows_[position]); });
    }
    return std::span(schemas_).subspan(first, count);
  }

  std::vector<const SignatureRow*> rows_;
  std::vector<Schema> schemas_;
  std::vector<std::once_flag> parsed_;
};

Table& table() {
  static Table instance;
  return instance;
}

}  // namespace

std::string_view canonical_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

std::span<const Schema> all_schemas() { return table().all(); }

std::span<const Schema> versions_of(std::string_view domain, std::string_view name) {
  return table().versions({canonical_domain(domain), name});
}

const Schema* find_schema(std::string_view domain, std::string_view name, int64_t opset) {
  const Schema* in_force = nullptr;
  for (const Schema& schema : versions_of(domain, name)) {
    if (schema.version <= opset) in_force = &schema;
  }
  return in_force;
}

int newest_opset(std::string_view domain) {
  constexpr int kNewestStandardOpset = highest_version_in("");  // asked for each node that a rule builds
  return canonical_domain(domain).empty() ? kNewestStandardOpset : highest_version_in(domain);
}

int ir_version_for(int64_t opset) {
  const auto older = std::ranges::count_if(kLastOpsetOfIrVersion, [&](int last) { return last < opset; });
  return std::min(kFirstIrVersion + static_cast<int>(older), newest_ir_version());
}

int newest_ir_version() { return kFirstIrVersion + std::ssize(kLastOpsetOfIrVersion) - 1; }

}  // namespace nnferry
