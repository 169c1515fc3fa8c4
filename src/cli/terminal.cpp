#include "cli/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "base/text.h"

namespace nnferry::cli {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::string coloured(std::string_view text, Colour colour, std::FILE* stream) {
  if (isatty(fileno(stream)) == 0 || !environment("NO_COLOR").empty() || environment("TERM") == "dumb")
    return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

size_t width_of(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    if (text.starts_with("\x1b[")) {
      text.remove_prefix(std::min(text.find('m'), text.size() - 1) + 1);
      continue;
    }
    utf8proc_int32_t code_point = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                                     std::ssize(text), &code_point);
    width += length > 0 ? utf8proc_charwidth(code_point) : 1;
    text.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
  }
  return width;
}

std::string wrapped(std::string_view text, size_t columns, size_t indent) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    lines.emplace_back();
    size_t used = 0;
    std::string_view gap;
    for (const std::string_view word : split(line, ' ')) {
      const size_t width = width_of(word);
      if (width > 0 && used > indent && used + gap.size() + width > columns) {
        lines.emplace_back(indent, ' ');
        used = indent;
        gap = "";
      }
      lines.back().append(gap).append(word);
      used += gap.size() + width;
      gap = " ";
    }
  }
  return join(lines, "\n");
}

size_t terminal_width(std::FILE* stream) {
  winsize size{};
  return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : SIZE_MAX;
}

void print_line(std::string_view text, std::FILE* stream) {
  fmt::print(stream, "{}\n", wrapped(text, terminal_width(stream), 2));
}

void print_message(std::string_view label, Colour colour, std::string_view text, std::FILE* stream) {
  print_line(fmt::format("{} {}", coloured(fmt::format("{}:", label), colour, stream), text), stream);
}

}  // namespace nnferry::cli
