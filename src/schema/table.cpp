#include <algorithm>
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

using OperatorKey = std::pair<std::string_view, std::string_view>;

OperatorKey key_of(const Schema& schema) { return {schema.domain, schema.name}; }

std::vector<Schema> parse_rows() {
  std::vector<Schema> schemas;
  for (const SignatureRow& row : kRows) schemas.push_back(parse_signature(row));
  std::sort(schemas.begin(), schemas.end(), [](const Schema& a, const Schema& b) {
    return std::tie(a.domain, a.name, a.version) < std::tie(b.domain, b.name, b.version);
  });
  return schemas;
}

}  // namespace

std::string_view canonical_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

std::span<const Schema> all_schemas() {
  static const std::vector<Schema> schemas = parse_rows();
  return schemas;
}

std::span<const Schema> versions_of(std::string_view domain, std::string_view name) {
  const OperatorKey key = {canonical_domain(domain), name};
  return {std::ranges::lower_bound(all_schemas(), key, {}, key_of),
          std::ranges::upper_bound(all_schemas(), key, {}, key_of)};
}

const Schema* find_schema(std::string_view domain, std::string_view name, int64_t opset) {
  const Schema* in_force = nullptr;
  for (const Schema& schema : versions_of(domain, name)) {
    if (schema.version <= opset) in_force = &schema;
  }
  return in_force;
}

int newest_opset(std::string_view domain) {
  int newest = 0;
  for (const SignatureRow& row : kRows) {
    if (row.domain == canonical_domain(domain)) newest = std::max(newest, row.version);
  }
  return newest;
}

int ir_version_for(int64_t opset) {
  const auto older = std::ranges::count_if(kLastOpsetOfIrVersion, [&](int last) { return last < opset; });
  return std::min(kFirstIrVersion + static_cast<int>(older), newest_ir_version());
}

int newest_ir_version() { return kFirstIrVersion + std::ssize(kLastOpsetOfIrVersion) - 1; }

}  // namespace nnferry
