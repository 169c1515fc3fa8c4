#include "base/process/child_process.h"

#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "base/interrupt.h"
#include "base/process/signal_hold.h"

namespace nnferry {
namespace {

constexpr size_t kChunk = 1 << 16;
constexpr int kPollMilliseconds = 10;

bool should_try_again() { return errno == EAGAIN || errno == EINTR; }

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& settings) {
  std::vector<std::string> entries = settings;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const auto replaces_it = [&](const std::string& setting) {
      return std::string_view(*entry).starts_with(setting.substr(0, setting.find('=') + 1));
    };
    if (std::ranges::none_of(settings, replaces_it)) entries.emplace_back(*entry);
  }
  return entries;
}

// The child leads a process group, so that a wrapper script can be ended along with what it runs.
pid_t spawn(std::vector<std::string> words, std::vector<std::string> environment, int channel, int errors) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, channel, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t process = 0;
  const int error = posix_spawnp(&process, words.front().c_str(), &actions, &attributes,
                                 null_terminated(words).data(), null_terminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
  return process;
}

}  // namespace

void ChildProcess::Descriptor::reset(int number) {
  if (number_ >= 0) close(number_);
  number_ = number;
}

// Sockets, since writing to a pipe that the child has closed would raise SIGPIPE.
void ChildProcess::connect(Descriptor& ours, Descriptor& theirs) {
  std::array<int, 2> ends;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category());
  ours.reset(ends[0]);
  theirs.reset(ends[1]);
}

ChildProcess::ChildProcess(std::vector<std::string> words, std::vector<std::string> settings) {
  Descriptor their_channel;
  Descriptor their_errors;
  connect(channel_, their_channel);
  connect(errors_, their_errors);
  process_ = spawn(std::move(words), environment_with(settings), their_channel.get(), their_errors.get());
}

ChildProcess::~ChildProcess() { end(); }

void ChildProcess::set_time_limit(std::chrono::milliseconds limit) {
  deadline_ = std::chrono::steady_clock::now() + limit;
}

void ChildProcess::write(std::string_view bytes) {
  const SignalHold hold;
  while (!bytes.empty()) {
    pause(POLLOUT);
    const ssize_t sent = send(channel_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && !should_try_again()) return;
    if (sent > 0) bytes.remove_prefix(sent);
  }
}

void ChildProcess::close_input() { shutdown(channel_.get(), SHUT_WR); }

std::string ChildProcess::read(size_t count) {
  const SignalHold hold;
  std::string bytes;
  std::array<char, kChunk> chunk;
  while (bytes.size() < count) {
    pause(POLLIN);
    const ssize_t got =
        recv(channel_.get(), chunk.data(), std::min(kChunk, count - bytes.size()), MSG_DONTWAIT);
    if (got == 0 || (got < 0 && !should_try_again())) break;
    if (got > 0) bytes.append(chunk.data(), got);
  }
  return bytes;
}

std::optional<std::string> ChildProcess::wait() {
  const SignalHold hold;
  channel_.reset();
  while (process_ != 0 && waitpid(process_, &status_, WNOHANG) == 0) pause(0);
  process_ = 0;
  collect_messages();
  if (WIFSIGNALED(status_)) return strsignal(WTERMSIG(status_));
  if (WEXITSTATUS(status_) != 0) return fmt::format("exit status {}", WEXITSTATUS(status_));
  return std::nullopt;
}

// Returns when the channel is ready for `events`, or after a moment. The caller holds signals, so that the
// child can be ended before one of them ends this process.
void ChildProcess::pause(short events) {
  std::array<pollfd, 2> watched = {{{channel_.get(), events}, {errors_.get(), POLLIN}}};
  poll(watched.data(), watched.size(), kPollMilliseconds);
  if (watched[1].revents != 0) collect_messages();
  poll_interrupt();
  if (SignalHold::is_signal_waiting()) {
    end();
    throw std::system_error(EINTR, std::generic_category());  // the signal is delivered during unwinding
  }
  if (std::chrono::steady_clock::now() > deadline_) {
    end();
    throw TimedOut{};
  }
}

// Takes what the socket can hold and no more, since the child may write without end.
void ChildProcess::collect_messages() {
  constexpr int kChunksInSocket = 4;
  std::array<char, kChunk> chunk;
  for (int turn = 0; turn < kChunksInSocket && errors_.get() >= 0; ++turn) {
    const ssize_t got = recv(errors_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (got == 0) errors_.reset();
    if (got <= 0) break;
    messages_.append(chunk.data(), got);
  }
  if (messages_.size() > kChunk) messages_.erase(0, messages_.size() - kChunk);
}

void ChildProcess::end() {
  if (process_ == 0) return;
  kill(-process_, SIGKILL);
  while (waitpid(process_, &status_, 0) < 0 && errno == EINTR) continue;
  process_ = 0;
}

}  // namespace nnferry
