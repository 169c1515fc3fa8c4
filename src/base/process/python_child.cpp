#include "base/process/python_child.h"

#include <cstring>
#include <system_error>

#include "base/text.h"

namespace nnferry {
namespace {

// The script that the child runs. It also documents the protocol.
constexpr std::string_view kServer =
#include "python_child.py.inc"
    ;
constexpr std::string_view kGreeting = "nnferry is listening\n";
constexpr std::chrono::seconds kTimeToStart(60);
constexpr std::chrono::seconds kTimeToImport(300);

std::string_view bytes_of(const uint64_t& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

uint64_t number_in(const std::string& bytes) {
  uint64_t number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

std::string shortened(std::string_view text) {
  constexpr size_t kMaxQuoted = 400;
  return printable(text.substr(0, kMaxQuoted)) + (text.size() > kMaxQuoted ? "..." : "");
}

// Stack traces are indented under a heading that ends in a colon, and tell a user nothing.
std::string last_remark(std::string_view messages) {
  std::string_view last;
  bool is_in_trace = false;
  for (const std::string_view line : split(messages, '\n')) {
    if (!line.starts_with(' ')) is_in_trace = line.ends_with(':');
    if (!is_in_trace && !trim(line).empty()) last = trim(line);
  }
  return shortened(last);
}

}  // namespace

PythonChild::PythonChild(const std::string& python, std::string_view script) {
  // If the user names a shell by mistake, it sees only a syntax error here and runs nothing.
  const std::string loader = fmt::format("exec(__import__('sys').stdin.buffer.read({}))", kServer.size());
  try {
    // Newer versions import modules before the server can take the current folder off the path.
    process_ = std::make_unique<ChildProcess>(std::vector<std::string>{python, "-c", loader},
                                              std::vector<std::string>{"PYTHONSAFEPATH=1"});
    process_->set_time_limit(kTimeToStart);
    process_->write(kServer);
    await_greeting();
  } catch (const std::system_error& error) {
    give_up(fmt::format("it cannot be started ({})", error.code().message()));
  } catch (const ChildProcess::TimedOut&) {
    give_up(fmt::format("it did not answer as a Python in {} seconds", kTimeToStart.count()));
  }
  call("load_script", {script}, kTimeToImport);
}

std::vector<Bytes> PythonChild::call(std::string_view function, std::vector<std::string_view> arguments,
                                     std::chrono::seconds time_limit) {
  if (fatal_error_) throw Error(*fatal_error_);
  arguments.insert(arguments.begin(), function);
  process_->set_time_limit(time_limit);
  std::vector<Bytes> reply;
  try {
    send(arguments);
    reply = receive();
  } catch (const ChildProcess::TimedOut&) {
    give_up(fmt::format("it did not finish in {}", counted(time_limit.count(), "second")));
  }
  if (reply.empty()) give_up("its answer is empty");
  if (!reply.front().view.empty()) throw Error(ErrorKind::kUnsupported, shortened(reply.front().view));
  reply.erase(reply.begin());
  return reply;
}

// A wrapper script or a site's own startup code may print first.
void PythonChild::await_greeting() {
  constexpr size_t kMaxNoise = 1 << 16;
  std::string seen;
  while (!seen.ends_with(kGreeting)) {
    if (seen.size() > kMaxNoise) give_up("it does not answer as a Python");
    const std::string next = process_->read(1);
    if (next.empty()) give_up(fmt::format("it does not answer as a Python 3 ({})", describe_end()));
    seen += next;
  }
}

void PythonChild::send(const std::vector<std::string_view>& parts) {
  process_->write(bytes_of(parts.size()));
  for (const std::string_view part : parts) {
    process_->write(bytes_of(part.size()));
    process_->write(part);
  }
}

std::vector<Bytes> PythonChild::receive() {
  std::vector<Bytes> parts;
  for (uint64_t left = number_in(read_exactly(sizeof left)); left > 0; --left)
    parts.push_back(Bytes::adopt(read_exactly(number_in(read_exactly(sizeof left)))));
  return parts;
}

std::string PythonChild::read_exactly(size_t count) {
  std::string bytes = process_->read(count);
  if (bytes.size() < count) give_up(fmt::format("it crashed ({})", describe_end()));
  return bytes;
}

std::string PythonChild::describe_end() {
  const std::string ending = process_->wait().value_or("exit status 0");
  const std::string remark = last_remark(process_->messages());
  return remark.empty() ? ending : ending + ", after printing: " + remark;
}

void PythonChild::give_up(std::string what) {
  process_.reset();
  fatal_error_.emplace(ErrorKind::kUnsupported, std::move(what));
  throw Error(*fatal_error_);
}

}  // namespace nnferry
