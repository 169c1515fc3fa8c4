#pragma once

// The probe models, as the tables in rows/ list them.
//
// A line "== Add Sub" names the operators for the rows below it, and may end in the opset that they are
// written for; by default that is the newest. Each row is one expression (see expression.h), in which `Op`
// stands for the operator. An operator's first row is its plainest use.

#include <string>
#include <vector>

namespace nnferry::probe {

struct Row {
  std::string domain;
  std::string op_type;  // empty for a pattern
  int opset = 0;        // of that domain
  std::string expression;
};

// In the order of the tables.
std::vector<Row> all_rows();

}  // namespace nnferry::probe
