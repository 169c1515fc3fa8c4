#pragma once

// The pipelines' reports as the dataclasses of nnferry.reports.

#include <string>
#include <vector>

#include "api/commands/compile.h"
#include "api/commands/infer.h"
#include "api/commands/inspect.h"
#include "api/commands/quantize.h"
#include "api/commands/rewrite.h"
#include "api/commands/targets.h"
#include "bindings.h"

namespace nnferry::python {

nb::tuple to_messages(const std::vector<std::string>& lines);

nb::object to_report(const Verification& report);
nb::object to_report(const RewriteReport& report);
nb::object to_report(const QuantizeReport& report);
nb::object to_report(const CompileReport& report);
nb::object to_report(const InferReport& report);
nb::object to_report(const CheckResult& result);
nb::tuple to_targets(const TargetList& list);

}  // namespace nnferry::python
