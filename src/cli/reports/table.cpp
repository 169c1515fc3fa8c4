#include "cli/reports/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/terminal.h"

namespace nnferry::cli {

void print_table(const std::vector<Row>& rows, std::string_view alignment, std::string_view indent) {
  const size_t columns = terminal_width();
  // One long name must not push every row past the terminal's edge, so the rest of its row goes below it.
  const size_t widest = columns / 2;
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      const size_t width = width_of(row[column]);
      if (width <= widest) widths[column] = std::max(widths[column], width);
    }
  }
  for (const Row& row : rows) {
    std::string line(indent);
    size_t start = 0;
    size_t end = indent.size();
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string& cell = row[column];
      const size_t width = width_of(cell);
      start = end;
      end += widths[column] + 2;
      if (width > widths[column]) {
        line += cell + "\n" + std::string(end, ' ');
      } else {
        const std::string padding(widths[column] - width, ' ');
        line += (alignment[column] == '>' ? padding + cell : cell + padding) + "  ";
      }
    }
    line.erase(line.find_last_not_of(" \n") + 1);
    fmt::print("{}\n", wrapped(line, columns, std::min(start, columns / 4 * 3)));
  }
}

}  // namespace nnferry::cli
