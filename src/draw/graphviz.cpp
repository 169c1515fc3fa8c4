#include "draw/graphviz.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>
#include <thread>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"

namespace nnferry::draw {
namespace {

constexpr size_t kMaxBoxes = 2000;
constexpr size_t kMaxArrows = 4000;
constexpr size_t kMaxPngBoxes = 500;  // the pixels of more can take gigabytes
// Arrows that span much of a graph can make a smaller one slow too.
constexpr std::chrono::seconds kPatience(60);
constexpr const char* kDrawLess =
    "draw one node's neighbourhood with --around NAME and a small --radius, or write a .dot file";

// Files in place of pipes, which would have to be served while the program runs.
class Stream {
 public:
  explicit Stream(std::string_view contents = "") : file_(std::tmpfile()) {
    const bool is_written =
        file_ && std::fwrite(contents.data(), 1, contents.size(), file_.get()) == contents.size() &&
        std::fflush(file_.get()) == 0;
    if (!is_written) fail("cannot write a temporary file: {}", std::strerror(errno));
    std::rewind(file_.get());
  }

  int descriptor() const { return fileno(file_.get()); }

  std::string contents() const {
    std::string bytes(lseek(descriptor(), 0, SEEK_END), '\0');
    require(pread(descriptor(), bytes.data(), bytes.size(), 0) == std::ssize(bytes),
            "cannot read what Graphviz wrote");
    return bytes;
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Close> file_;
};

pid_t start_dot(const std::string& format, const Stream& input, const Stream& output,
                const Stream& messages) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, messages.descriptor(), STDERR_FILENO);
  std::string program = "dot";
  std::string option = "-T" + format;
  const std::array<char*, 3> words = {program.data(), option.data(), nullptr};
  pid_t process = 0;
  const int error = posix_spawnp(&process, program.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw Error(ErrorKind::kUnsupported, fmt::format("cannot run Graphviz's `dot`: {}", std::strerror(error)),
                "install it with `sudo apt install graphviz`, or write a .dot file");
  }
  return process;
}

bool succeeds(pid_t process) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  int status = 0;
  while (waitpid(process, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      kill(process, SIGKILL);
      waitpid(process, &status, 0);
      throw Error(ErrorKind::kUnsupported,
                  fmt::format("Graphviz found no layout in {} seconds", kPatience.count()), kDrawLess);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

}  // namespace

std::string format_for_drawing(const std::string& path) {
  for (const std::string format : {"svg", "png", "pdf", "dot"}) {
    if (lowercase(path).ends_with("." + format)) return format;
  }
  fail("cannot tell the format of {} from its name; end it in .svg, .png, .pdf or .dot", quote(path));
}

std::vector<std::string> write_picture(const Picture& picture, const std::string& path) {
  const std::string format = format_for_drawing(path);
  if (format == "dot") {
    write_file(path, dot_text(picture));
    return {};
  }
  if (picture.boxes.size() > kMaxBoxes || picture.arrows.size() > kMaxArrows) {
    throw Error(ErrorKind::kUnsupported,
                fmt::format("{} nodes and {} edges are too many to lay out (at most {} and {})",
                            picture.boxes.size(), picture.arrows.size(), kMaxBoxes, kMaxArrows),
                kDrawLess);
  }
  if (format == "png" && picture.boxes.size() > kMaxPngBoxes) {
    throw Error(
        ErrorKind::kUnsupported,
        fmt::format("{} nodes are too many for a PNG (at most {})", picture.boxes.size(), kMaxPngBoxes),
        "write an .svg file, or draw one node's neighbourhood with --around NAME");
  }
  const Stream input(dot_text(picture));
  const Stream output;
  const Stream messages;
  const bool is_drawn = succeeds(start_dot(format, input, output, messages));
  const std::string said = messages.contents();
  const std::string first_line = printable(trim(said).substr(0, trim(said).find('\n')));
  if (!is_drawn) {
    throw Error(ErrorKind::kUnsupported, "Graphviz failed" + (said.empty() ? "" : " (" + first_line + ")"),
                kDrawLess);
  }
  write_file(path, output.contents());
  if (first_line.empty()) return {};
  return {"Graphviz says: " + first_line};
}

}  // namespace nnferry::draw
