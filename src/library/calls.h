#pragma once

// What the calls of commands share: their source, and their verdict.

#include <string>
#include <vector>

#include "api/io/model_file.h"
#include "nnferry/nnferry.h"
#include "verify/report.h"

namespace nnferry::v1 {

void choose_shapes(Source& source, const std::vector<std::string>& shapes);
Source with_choices(Source source, const LoadOptions& options);
Source source_of(const Model& model, const std::vector<std::string>& shapes = {});

Verification public_report(const nnferry::Verification& report);
// Throws kNotVerified otherwise.
void require_passed(const Verification& found);

}  // namespace nnferry::v1
