#include "target/profile.h"

#include "schema/schema.h"

namespace nnferry::target {
namespace {

const std::vector<Form> kNoForms;

}  // namespace

std::string operator_key(std::string_view domain, std::string_view op_type) {
  domain = canonical_domain(domain);
  return domain.empty() ? std::string(op_type) : std::string(domain) + "." + std::string(op_type);
}

const std::vector<Form>& forms_of(const Profile& profile, std::string_view domain, std::string_view op_type) {
  if (!profile.opsets.contains(canonical_domain(domain))) return kNoForms;
  auto entry = profile.operators.find(operator_key(domain, op_type));
  if (entry == profile.operators.end()) entry = profile.operators.find(kOtherOperators);
  return entry != profile.operators.end() ? entry->second : kNoForms;
}

}  // namespace nnferry::target
