#pragma once

// The pipelines' reports as the dataclasses of nnferry.reports.

#include <string>
#include <vector>

#include "api/convert.h"
#include "api/infer.h"
#include "api/inspect.h"
#include "api/simplify.h"
#include "bindings.h"

namespace nnferry::python {

nb::tuple to_messages(const std::vector<std::string>& lines);

nb::object to_report(const Verification& report);
nb::object to_report(const ConvertReport& report);
nb::object to_report(const SimplifyReport& report);
nb::object to_report(const InferReport& report);
nb::object to_report(const CheckResult& result);

}  // namespace nnferry::python
