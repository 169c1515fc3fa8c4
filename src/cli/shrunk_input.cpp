#include "cli/shrunk_input.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string>
#include <tuple>

#include "base/error.h"
#include "base/files/temporary_files.h"

namespace nnferry::cli {
namespace {

// Made beforehand, since a signal handler cannot allocate.
std::string message;
std::string document;

void end_program(int number, siginfo_t* info, void*) {
  if (info->si_code != BUS_ADRERR) {
    std::signal(number, SIG_DFL);
    std::raise(number);
    return;
  }
  static std::atomic_flag is_ending;
  while (is_ending.test_and_set()) pause();  // another thread reports it
  remove_temporary_files();
  std::ignore = write(STDERR_FILENO, message.data(), message.size());
  std::ignore = write(STDOUT_FILENO, document.data(), document.size());
  _exit(static_cast<int>(ErrorKind::kBadInput));
}

}  // namespace

void report_shrunk_inputs(bool json) {
  const Problem problem = {.what = "an input file shrank or became unreadable while it was being read",
                           .remedy = "try again when nothing else writes to it"};
  message = fmt::format("error: {}\n", problem.text());
  if (json) {
    document =
        fmt::format(R"({{"status": 2, "errors": [{{"where": "", "node": "", "op": "", "code": "bad-input", )"
                    R"("what": "{}", "remedy": "{}", "options": []}}]}})"
                    "\n",
                    problem.what, problem.remedy.text);
  }
  struct sigaction action {};
  action.sa_sigaction = end_program;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace nnferry::cli
