#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <optional>
#include <span>

#include "api/failure.h"
#include "base/atomic_file.h"
#include "base/budget.h"
#include "base/progress.h"
#include "cli/arguments.h"
#include "cli/reports.h"
#include "cli/shrunk_input.h"
#include "cli/terminal.h"

namespace nnferry::cli {
namespace {

// One line, which each call overwrites and the end of the task blanks.
void show_progress(std::string_view task, int percent) {
  const std::string text = task.empty() ? "" : fmt::format("{} {}%", task, percent);
  std::fputs(fmt::format("{:<20}\r", text).c_str(), stderr);
}

template <class Report>
Report show(Report report, bool json) {
  if constexpr (requires { report.notes; }) {
    for (const std::string& note : report.notes) print_message("note", Colour::kCyan, note, stderr);
  }
  json ? print_json(report) : print_text(report);
  return report;
}

// Where the output is the standard output, it stays there, and the report goes with the messages.
void make_way_for(const std::string& output_path) {
  std::error_code missing;
  if (!is_stream(output_path) || !is_standard_output(output_path)) return;
  if (!std::filesystem::is_character_file(output_path, missing)) stdout = stderr;
}

// Whether what the command compared or checked holds.
bool execute(const Arguments& call) {
  for (const std::string& path :
       {call.convert.output_path, call.simplify.output_path, call.infer_output_path, call.extract.output_path,
        call.run.output_path, call.bench.output_path, call.drawing.path}) {
    make_way_for(path);
  }
  const MemoryScope memory(MemoryBudget{call.max_memory});
  switch (call.command) {
    case Command::kConvert:
      show(convert(call.source, call.convert), call.json);
      return true;
    case Command::kSimplify:
      show(simplify_file(call.source, call.simplify), call.json);
      return true;
    case Command::kDiff:
      return agrees(show(diff(call.source, call.diff), call.json));
    case Command::kInfer:
      show(infer(call.source, call.infer_output_path), call.json);
      return true;
    case Command::kExtract:
      show(extract(call.source, call.extract), call.json);
      return true;
    case Command::kRun:
      return show(run(call.source, call.run), call.json).agrees();
    case Command::kBench:
      show(bench(call.source, call.bench), call.json);
      return true;
    case Command::kInspect:
      show(inspect(call.source, call.drawing), call.json);
      return true;
    case Command::kCheck:
      return show(check(call.source), call.json).is_valid();
    case Command::kOps:
      show(supported_operators(call.framework), call.json);
      return true;
  }
  return false;
}

int report_failure(const Error& error, std::span<char*> words) {
  for (const Problem& problem : error.problems())
    print_message("error", Colour::kRed, problem.text(), stderr);
  // The call itself may be what failed to parse.
  if (std::ranges::any_of(words, [](std::string_view word) { return word == "--json"; })) print_json(error);
  return static_cast<int>(error.kind());
}

int run_program(int argc, char** argv) {
  // A write past a size limit must fail like any other, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  // A reader that has seen enough ends the program quietly, also where the caller ignores this signal.
  std::signal(SIGPIPE, SIG_DFL);
  const std::span<char*> words(argv, argc);
  std::optional<ProgressListener> listener;
  if (isatty(STDERR_FILENO) != 0) listener.emplace(show_progress);
  try {
    const std::optional<Arguments> call = parse_arguments(argc, argv);
    if (call) report_shrunk_inputs(call->json);
    const bool holds = !call || execute(*call);
    require(std::fflush(stdout) == 0, "cannot write to the standard output");
    return holds ? 0 : static_cast<int>(ErrorKind::kCheckFailed);
  } catch (const std::exception&) {
    return report_failure(current_error(), words);
  }
}

}  // namespace
}  // namespace nnferry::cli

int main(int argc, char** argv) { return nnferry::cli::run_program(argc, argv); }
