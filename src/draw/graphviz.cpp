#include "draw/graphviz.h"

#include <chrono>
#include <system_error>

#include "base/error.h"
#include "base/files/atomic_file.h"
#include "base/process/child_process.h"
#include "base/text.h"

namespace nnferry::draw {
namespace {

constexpr size_t kMaxBoxes = 2000;
constexpr size_t kMaxArrows = 4000;
constexpr size_t kMaxPngBoxes = 500;  // the pixels of more can take gigabytes
// Arrows that span much of a graph can make a smaller one slow too.
constexpr std::chrono::seconds kLayoutTimeLimit(60);
constexpr const char* kDrawLess =
    "draw one node's neighbourhood with --around NAME and a small --radius, or write a .dot file";

struct Layout {
  bool is_drawn;
  std::string contents;
  std::string messages;
};

Layout run_dot(const std::string& format, const std::string& graph) {
  try {
    ChildProcess dot({"dot", "-T" + format});
    dot.set_time_limit(kLayoutTimeLimit);
    dot.write(graph);
    dot.close_input();
    std::string contents = dot.read();
    const bool has_failed = dot.wait().has_value();
    return {!has_failed, std::move(contents), dot.messages()};
  } catch (const std::system_error& error) {
    throw Error(ErrorKind::kUnsupported, "cannot run Graphviz's `dot`: " + error.code().message(),
                "install it with `sudo apt install graphviz`, or write a .dot file");
  } catch (const ChildProcess::TimedOut&) {
    throw Error(ErrorKind::kUnsupported,
                fmt::format("Graphviz found no layout in {} seconds", kLayoutTimeLimit.count()), kDrawLess);
  }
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
  const auto [is_drawn, contents, messages] = run_dot(format, dot_text(picture));
  const std::string first_line = printable(trim(messages).substr(0, trim(messages).find('\n')));
  if (!is_drawn) {
    throw Error(ErrorKind::kUnsupported,
                "Graphviz failed" + (messages.empty() ? "" : " (" + first_line + ")"), kDrawLess);
  }
  write_file(path, contents);
  if (first_line.empty()) return {};
  return {"Graphviz says: " + first_line};
}

}  // namespace nnferry::draw
