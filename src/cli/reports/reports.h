#pragma once

// Each report as text for people and as one JSON document, on stdout.

#include "api/commands/bench.h"
#include "api/commands/compile.h"
#include "api/commands/infer.h"
#include "api/commands/inspect.h"
#include "api/commands/probe.h"
#include "api/commands/quantize.h"
#include "api/commands/rewrite.h"
#include "api/commands/run.h"
#include "api/commands/targets.h"

namespace nnferry::cli {

void print_text(const RewriteReport& report);
void print_text(const QuantizeReport& report);
void print_text(const CompileReport& report);
void print_text(const Verification& report);
void print_text(const InferReport& report);
void print_text(const PrecisionCost& cost);
void print_text(const RunReport& report);
void print_text(const BenchReport& report);
void print_text(const InspectReport& report);
void print_text(const CheckResult& result);
void print_text(const OperatorList& list);
void print_text(const TargetList& list);
void print_text(const ProbeReport& report);

void print_ports(std::string_view heading, const std::vector<PortSummary>& ports);
// The findings that end a text report, and the verdict.
void print_verdict(const Verification& report);

void print_json(const RewriteReport& report);
void print_json(const QuantizeReport& report);
void print_json(const CompileReport& report);
void print_json(const Verification& report);
void print_json(const InferReport& report);
void print_json(const RunReport& report);
void print_json(const BenchReport& report);
void print_json(const InspectReport& report);
void print_json(const CheckResult& result);
void print_json(const OperatorList& list);
void print_json(const TargetList& list);
void print_json(const ProbeReport& report);
void print_json(const Error& error);
void print_json(const std::string& key, std::string_view text);

}  // namespace nnferry::cli
