#pragma once

// Each adds a command with its options.

#include "cli/commands/command_line.h"

namespace nnferry::cli {

void add_convert_command(CommandLine& line);
void add_simplify_command(CommandLine& line);
void add_quantize_command(CommandLine& line);
void add_compile_command(CommandLine& line);
void add_diff_command(CommandLine& line);
void add_infer_command(CommandLine& line);
void add_extract_command(CommandLine& line);
void add_run_command(CommandLine& line);
void add_bench_command(CommandLine& line);
void add_inspect_command(CommandLine& line);
void add_check_command(CommandLine& line);
void add_targets_command(CommandLine& line);
void add_ops_command(CommandLine& line);

}  // namespace nnferry::cli
