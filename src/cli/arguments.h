#pragma once

#include <optional>
#include <string>

#include "api/commands/bench.h"
#include "api/commands/compile.h"
#include "api/commands/diff.h"
#include "api/commands/inspect.h"
#include "api/commands/probe.h"
#include "api/commands/quantize.h"
#include "api/commands/rewrite.h"
#include "api/commands/run.h"

namespace nnferry::cli {

enum class Command {
  kConvert,
  kSimplify,
  kQuantize,
  kCompile,
  kDiff,
  kInfer,
  kExtract,
  kRun,
  kBench,
  kInspect,
  kCheck,
  kOps,
  kTargets
};

struct Arguments {
  Command command = Command::kOps;
  bool json = false;
  int64_t max_memory = 0;
  Source source;
  RewriteOptions rewrite;
  QuantizeOptions quantize;
  CompileOptions compile;
  DiffOptions diff;
  std::string infer_output_path;
  RunOptions run;
  BenchOptions bench;
  DrawingOptions drawing;
  ProbeOptions probe;
  std::string framework;
  std::string target;  // of `check` and `targets`
};

// Nothing where the call asked for help or the version, which has then been printed. Fails on a wrong call.
std::optional<Arguments> parse_arguments(int argc, char** argv);

}  // namespace nnferry::cli
