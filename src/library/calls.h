#pragma once

// What the calls of commands share: their source, their options and their verdict.

#include <string>
#include <vector>

#include "api/commands/rewrite.h"
#include "engine/precision.h"
#include "nnferry/nnferry.h"
#include "verify/report.h"

namespace nnferry::v1 {

void choose_shapes(Source& source, const std::vector<std::string>& shapes);
Source with_choices(Source source, const LoadOptions& options);
Source source_of(const Model& model, const std::vector<std::string>& shapes = {});
// With the shapes and types that the options choose.
Source with_changes(Source source, const ConvertOptions& options);

Samples samples_of(const std::optional<Tensors>& tensors);
RewriteOptions inner_options(const ConvertOptions& options, const std::string& python);

EnginePrecision inner_precision(Precision precision);
Precision public_precision(EnginePrecision precision);

std::vector<Port> public_ports(const std::vector<PortSummary>& summaries);
Verification public_report(const nnferry::Verification& report);
// Throws kNotVerified otherwise.
void require_passed(const Verification& found);

}  // namespace nnferry::v1
