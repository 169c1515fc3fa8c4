#include "library/calls.h"

#include "base/text.h"
#include "library/access.h"

namespace nnferry::v1 {

void choose_shapes(Source& source, const std::vector<std::string>& shapes) {
  for (const std::string& text : shapes) source.inputs.push_back(parse_shape_choice(text));
}

Source with_choices(Source source, const LoadOptions& options) {
  source.params_path = options.params;
  source.outputs = options.outputs;
  choose_shapes(source, options.shapes);
  for (const std::string& text : options.dtypes) source.inputs.push_back(parse_dtype_choice(text));
  return source;
}

Source source_of(const Model& model, const std::vector<std::string>& shapes) {
  Source source = {.model = Access::inner(model).model,
                   .is_translation = Access::inner(model).is_translation};
  choose_shapes(source, shapes);
  return source;
}

Verification public_report(const nnferry::Verification& report) {
  Verification result = {.checked = report.checked.lines(),
                         .not_checked = report.gaps.lines(),
                         .notes = report.notes.lines(),
                         .gaps = to_public(report.gaps.all())};
  if (report.verdict() == nnferry::Verdict::kPassed) result.verdict = Verdict::kPassed;
  if (report.verdict() == nnferry::Verdict::kFailed) result.verdict = Verdict::kFailed;
  if (report.divergence) result.divergence = to_public(*report.divergence);
  return result;
}

void require_passed(const Verification& found) {
  if (found.verdict != Verdict::kPassed)
    throw Error(ErrorKind::kNotVerified, join(found.not_checked, "\n"), found.gaps);
}

}  // namespace nnferry::v1
