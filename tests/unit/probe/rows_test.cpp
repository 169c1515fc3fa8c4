#include "probe/rows.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "analysis/inference.h"
#include "interp/interpreter.h"
#include "opset/target.h"
#include "probe/operator_trials.h"

namespace nnferry::probe {
namespace {

// A row that cannot be built would silently make its operator illegal in every profile.
TEST(ProbeRows, EachIsAValidModel) {
  for (const Row& row : all_rows()) {
    SCOPED_TRACE(row.op_type + ": " + row.expression);
    OpsetImports opsets = {{"", newest_opset()}};
    set_opset(opsets, row.domain, row.opset);
    const DType dtype = row.op_type.starts_with("Bit") ? DType::kUint8 : DType::kFloat;
    EXPECT_NO_THROW({
      FedModel built = build_expression(row, {.dtype = dtype}, opsets);
      for (const Problem& fault : find_all_faults(built.model)) ADD_FAILURE() << fault.text();
      Interpreter(built.model).run(built.feeds);
    });
  }
}

TEST(ProbeRows, EachVersionOfAnOperatorIsTried) {
  std::map<std::string, std::vector<Row>> by_operator;
  for (const Row& row : all_rows()) {
    if (!row.op_type.empty()) by_operator[row.domain + "." + row.op_type].push_back(row);
  }
  for (const auto& [name, rows] : by_operator) {
    OperatorTrials trials(rows, {opset::kOldestTarget, newest_opset()}, 20);
    trials.plan_rows();
    for (const OperatorTrials::Version& version : trials.versions()) {
      if (version.schema->status == Status::kDeprecated) continue;
      EXPECT_NE(version.deciding, nullptr) << name << "-" << version.schema->version;
    }
  }
}

}  // namespace
}  // namespace nnferry::probe
