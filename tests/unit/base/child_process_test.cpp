#include "base/process/child_process.h"

#include <gtest/gtest.h>

#include <csignal>
#include <system_error>

#include "base/interrupt.h"
#include "base/process/python_child.h"

namespace nnferry {
namespace {

using namespace std::chrono_literals;

TEST(ChildProcess, WordsReachItWithoutAShell) {
  ChildProcess child({"printf", "%s", "$HOME; `x` *"});
  EXPECT_EQ(child.read(), "$HOME; `x` *");
  EXPECT_EQ(child.wait(), std::nullopt);
}

TEST(ChildProcess, SettingsReplaceThoseOfTheEnvironment) {
  EXPECT_EQ(ChildProcess({"printenv", "HOME"}, {"HOME=elsewhere"}).read(), "elsewhere\n");
}

TEST(ChildProcess, TellsHowItFailed) {
  EXPECT_THROW(ChildProcess({"/no/such/program"}), std::system_error);
  ChildProcess child({"sh", "-c", "echo sorry >&2; exit 7"});
  child.write(std::string(1 << 22, 'x'));  // nobody reads it
  EXPECT_EQ(child.wait(), "exit status 7");
  EXPECT_EQ(child.messages(), "sorry\n");
}

TEST(ChildProcess, ManyMessagesDoNotBlockIt) {
  ChildProcess child({"sh", "-c", "head -c 3000000 /dev/zero >&2; echo last >&2; wc -c"});
  child.write(std::string(1 << 22, 'x'));
  child.close_input();
  EXPECT_EQ(child.read(), "4194304\n");
  EXPECT_EQ(child.wait(), std::nullopt);
  EXPECT_TRUE(child.messages().ends_with("last\n"));
  EXPECT_EQ(child.messages().size(), 1 << 16);
}

TEST(ChildProcess, EndsAtItsTimeLimit) {
  ChildProcess child({"sh", "-c", "echo $$; exec sleep 1000"});
  std::string number;
  while (!number.ends_with('\n')) number += child.read(1);
  child.set_time_limit(1ms);
  EXPECT_THROW(child.read(), ChildProcess::TimedOut);
  EXPECT_NE(kill(std::stoi(number), 0), 0);
}

TEST(ChildProcess, WaitingCanBeInterrupted) {
  ChildProcess child({"sleep", "1000"});
  const InterruptScope scope([] { return true; });
  EXPECT_THROW(child.read(), Interrupted);
}

constexpr std::string_view kScript = R"(
import os, time
print("noise")
def swap(a, b):
    os.write(1, b"more noise")
    return [b, a]
def refuse():
    raise ValueError("Traceback:\n  File x\nValueError: too large")
def crash():
    os.write(2, b"Check failed\nStack trace:\n  [bt] frame\n")
    os.abort()
def hang():
    time.sleep(1000)
)";

std::string failure_of(PythonChild& child, std::string_view function, std::chrono::seconds limit = 100s) {
  try {
    child.call(function, {}, limit);
  } catch (const Error& error) {
    return error.what();
  }
  return "none";
}

TEST(PythonChild, BytesPassUnchangedAlsoAfterAnException) {
  PythonChild child("python3", kScript);
  EXPECT_EQ(failure_of(child, "refuse"), "ValueError: too large");
  const std::string large = std::string(1 << 20, '\0') + "\xff\n";
  const std::vector<Bytes> results = child.call("swap", {"", large}, 100s);
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(results[0].view, large);
  EXPECT_EQ(results[1].view, "");
}

TEST(PythonChild, ACrashIsToldAtEveryLaterCall) {
  PythonChild child("python3", kScript);
  for (const char* function : {"crash", "swap"})
    EXPECT_EQ(failure_of(child, function), "it crashed (Aborted, after printing: Check failed)");
}

TEST(PythonChild, ACallHasATimeLimit) {
  PythonChild child("python3", kScript);
  EXPECT_EQ(failure_of(child, "hang", 0s), "it did not finish in 0 seconds");
}

}  // namespace
}  // namespace nnferry
