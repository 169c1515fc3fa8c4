#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <optional>
#include <span>

#include "api/failure.h"
#include "api/reports/quantize_summary.h"
#include "base/budget.h"
#include "base/files/atomic_file.h"
#include "base/progress.h"
#include "base/similar_problems.h"
#include "cli/arguments.h"
#include "cli/reports/reports.h"
#include "cli/shrunk_input.h"
#include "cli/terminal.h"

namespace nnferry::cli {
namespace {

// One line, which each call overwrites and the end of the task blanks.
void show_progress(std::string_view task, int percent) {
  constexpr size_t kBarColumns = 20;
  const size_t columns = std::min<size_t>(terminal_width(stderr), 80) - 1;  // a line that wraps would stay
  const std::string bar = fmt::format("[{:<{}}]", std::string(percent * kBarColumns / 100, '='), kBarColumns);
  std::string text = task.empty() ? "" : fmt::format("{} {}%", task, percent);
  if (!text.empty() && bar.size() + text.size() < columns) text = bar + " " + text;
  text.resize(columns, ' ');
  std::fputs((text + "\r").c_str(), stderr);
}

constexpr int kNotVerified = 4;

std::vector<std::string> notes_of(const Verification& report) { return report.notes.lines(); }
std::vector<std::string> notes_of(const RewriteReport& report) { return notes_of(report.verification); }
std::vector<std::string> notes_of(const QuantizeReport& report) { return notes_of(other_findings(report)); }
std::vector<std::string> notes_of(const CompileReport& report) { return notes_of(report.verification); }
std::vector<std::string> notes_of(const OperatorList& /*list*/) { return {}; }
std::vector<std::string> notes_of(const ProbeReport& /*report*/) { return {}; }
std::vector<std::string> notes_of(const auto& report) { return report.notes; }

template <class Report>
Report show(Report report, bool json) {
  for (const std::string& note : notes_of(report)) print_message("note", Colour::kCyan, note, stderr);
  json ? print_json(report) : print_text(report);
  return report;
}

int status_of(bool holds) { return holds ? 0 : static_cast<int>(ErrorKind::kCheckFailed); }

int status_of(const Verification& report, bool strict) {
  const Verdict verdict = report.verdict();
  return strict && verdict == Verdict::kNotVerified ? kNotVerified : status_of(verdict != Verdict::kFailed);
}

// If an output file goes to the standard output, the report is printed on stderr instead.
void keep_stdout_free_for(const std::string& output_path) {
  std::error_code missing;
  if (!is_stream(output_path) || !is_standard_output(output_path)) return;
  if (!std::filesystem::is_character_file(output_path, missing)) stdout = stderr;
}

// Returns the exit status.
int execute(const Arguments& call) {
  for (const std::string& path :
       {call.rewrite.output_path, call.infer_output_path, call.run.output_path, call.bench.output_path,
        call.drawing.path, call.probe.output_path, call.quantize.output_path, call.quantize.report_path}) {
    keep_stdout_free_for(path);
  }
  const MemoryScope memory(MemoryBudget{call.max_memory});
  const auto finish = [&](const RewriteReport& report) {
    return status_of(show(report, call.json).verification, call.rewrite.strict);
  };
  switch (call.command) {
    case Command::kConvert:
      return finish(convert(call.source, call.rewrite));
    case Command::kSimplify:
      return finish(simplify_file(call.source, call.rewrite));
    case Command::kQuantize:
      return status_of(show(quantize(call.source, call.quantize), call.json).verification,
                       call.quantize.strict);
    case Command::kCompile:
      return status_of(show(compile(call.source, call.compile), call.json).verification,
                       call.compile.rewrite.strict);
    case Command::kDiff:
      return status_of(show(diff(call.source, call.diff), call.json), true);
    case Command::kInfer:
      show(infer(call.source, call.infer_output_path), call.json);
      return 0;
    case Command::kExtract:
      return finish(extract(call.source, call.rewrite));
    case Command::kRun:
      return status_of(show(run(call.source, call.run), call.json).agrees());
    case Command::kBench:
      show(bench(call.source, call.bench), call.json);
      return 0;
    case Command::kInspect:
      show(inspect(call.source, call.drawing), call.json);
      return 0;
    case Command::kCheck:
      return status_of(show(check(call.source, call.target), call.json).is_valid());
    case Command::kTargets:
      if (call.probe.runtime.empty()) {
        show(list_targets(call.target), call.json);
      } else {
        show(probe_runtime(call.probe), call.json);
      }
      return 0;
    case Command::kOps:
      show(supported_operators(call.framework), call.json);
      return 0;
  }
  return 0;
}

int report_failure(const Error& error, std::span<char*> words) {
  for (const std::string& message : messages_for(error.problems()))
    print_message("error", Colour::kRed, message, stderr);
  // Look at the raw arguments, since parsing them may be what failed.
  if (std::ranges::any_of(words, [](std::string_view word) { return word == "--json"; })) print_json(error);
  return static_cast<int>(error.kind());
}

int run_program(int argc, char** argv) {
  // A write past a size limit must fail like any other, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  // Exit quietly when a reader such as `head` closes the pipe, even if the parent process ignores SIGPIPE.
  std::signal(SIGPIPE, SIG_DFL);
  const std::span<char*> words(argv, argc);
  std::optional<ProgressListener> listener;
  if (isatty(STDERR_FILENO) != 0) listener.emplace(show_progress);
  try {
    const std::optional<Arguments> call = parse_arguments(argc, argv);
    if (call) report_shrunk_inputs(call->json);
    const int status = call ? execute(*call) : 0;
    require(std::fflush(stdout) == 0, "cannot write to the standard output");
    return status;
  } catch (const std::exception&) {
    return report_failure(current_error(), words);
  }
}

}  // namespace
}  // namespace nnferry::cli

int main(int argc, char** argv) { return nnferry::cli::run_program(argc, argv); }
