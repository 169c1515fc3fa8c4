#include "probe/rows.h"

#include <string_view>

#include "base/text.h"
#include "schema/schema.h"

namespace nnferry::probe {
namespace {

constexpr std::string_view kTables[] = {
#include "probe/rows/math.inc"
    ,
#include "probe/rows/tensor.inc"
    ,
#include "probe/rows/nn.inc"
    ,
#include "probe/rows/microsoft.inc"
    ,
#include "probe/rows/ml.inc"
    ,
#include "probe/rows/patterns.inc"
};

// One row without an expression for each operator that the heading names.
std::vector<Row> read_heading(std::string_view heading) {
  std::vector<std::string_view> words = split(heading, ' ');
  const std::optional<int64_t> opset = parse_integer(words.back());
  if (opset) words.pop_back();
  std::vector<Row> rows;
  for (const std::string_view word : words) {
    Row& row = rows.emplace_back();
    const size_t dot = word.rfind('.');
    if (dot != std::string_view::npos) row.domain = word.substr(0, dot);
    if (word != "patterns") row.op_type = word.substr(dot + 1);
    row.opset = static_cast<int>(opset.value_or(newest_opset(row.domain)));
  }
  return rows;
}

}  // namespace

std::vector<Row> all_rows() {
  std::vector<Row> rows;
  std::vector<Row> heading;
  for (const std::string_view table : kTables) {
    for (const std::string_view line : split(table, '\n')) {
      if (line.empty() || line.starts_with("//")) continue;
      if (line.starts_with("== ")) {
        heading = read_heading(line.substr(3));
        continue;
      }
      for (Row row : heading) {
        row.expression = line;
        rows.push_back(std::move(row));
      }
    }
  }
  return rows;
}

}  // namespace nnferry::probe
