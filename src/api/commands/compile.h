#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/commands/rewrite.h"
#include "api/compile/sizes.h"
#include "engine/precision.h"

namespace nnferry {

struct CompileOptions {
  std::string folder;
  std::string name;  // by default from the model's file
  std::string cpu = "native";
  std::vector<SizeChoice> sizes;
  bool writes_sources = false;
  EnginePrecision precision = EnginePrecision::kFloat32;
  RewriteOptions rewrite;  // only the edits and the checks
};

// The model for one choice of its sizes.
struct CompiledVariant {
  Ints sizes;
  std::vector<PortSummary> inputs;
  std::vector<PortSummary> outputs;
  std::optional<double> milliseconds;  // of a run on one thread, if the library was run
};

struct CompileReport {
  std::string folder;
  std::string name;
  std::vector<std::string> files;
  std::string cpu;
  std::string instructions;  // "AVX-512 with VNNI"
  EnginePrecision precision = EnginePrecision::kFloat32;
  std::vector<std::string> size_names;
  std::vector<CompiledVariant> variants;
  std::optional<int64_t> code_bytes;  // if a library was built
  int64_t weight_bytes = 0;
  int64_t prepared_bytes = 0;  // of weights that the library transforms, once in each process
  int64_t arena_bytes = 0;     // of an instance with one thread
  Verification verification;   // never failed: that throws kCheckFailed, and nothing is written
};

CompileReport compile(const Source& source, const CompileOptions& options);

}  // namespace nnferry
