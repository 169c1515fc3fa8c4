#include "support/rewrites.h"

#include "verify/static/validity.h"
#include "verify/verification.h"

namespace nnferry {

std::string fault_of_rewrite(Model& original, Model& result) {
  const Validity validity = validity_of(original, result);
  if (!validity.new_violations.empty()) return validity.new_violations.front().text();
  const Verification report = verify(original, result);
  return report.divergence ? report.divergence->text() : "";
}

}  // namespace nnferry
