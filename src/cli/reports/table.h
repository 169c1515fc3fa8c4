#pragma once

#include <string>
#include <vector>

namespace nnferry::cli {

using Row = std::vector<std::string>;

// Prints aligned columns on stdout. `alignment` has '<' or '>' for each column.
void print_table(const std::vector<Row>& rows, std::string_view alignment, std::string_view indent = "");

}  // namespace nnferry::cli
