#include "opset/rules.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

namespace nnferry::opset {
namespace {

// Null for an operator's first version.
const Schema* version_before(const Schema& schema) {
  const Schema* before = find_schema("", schema.name, schema.version - 1);
  return before != nullptr && before->status != Status::kForeign ? before : nullptr;
}

auto form_of(const std::vector<Parameter>& parameters) {
  std::vector<std::tuple<bool, bool>> form;
  for (const Parameter& parameter : parameters) form.emplace_back(parameter.optional, parameter.variadic);
  return form;
}

auto form_of(const std::vector<AttributeSpec>& attributes) {
  std::vector<std::tuple<std::string, int, bool, Ints, std::vector<float>, std::vector<std::string>>> form;
  for (const AttributeSpec& spec : attributes) {
    form.emplace_back(spec.name, static_cast<int>(spec.type), spec.required, spec.default_ints,
                      spec.default_floats, spec.default_strings);
  }
  return form;
}

std::vector<std::string> types_of(const Schema& schema) {
  std::vector<std::string> types;
  for (const Parameter& parameter : schema.inputs) types.push_back(parameter.types.text());
  for (const Parameter& parameter : schema.outputs) types.push_back(parameter.types.text());
  return types;
}

TEST(Rules, ClassifyEveryStep) {
  for (const Schema& schema : all_schemas()) {
    if (!schema.domain.empty() || schema.status == Status::kForeign || !version_before(schema)) continue;
    EXPECT_NE(find_step(schema), nullptr) << schema.name << "-" << schema.version;
  }
}

TEST(Rules, ListOnlyRealStepsAndEachOnce) {
  for (const Step& step : all_steps()) {
    SCOPED_TRACE(fmt::format("{}-{}", step.op, step.version));
    const Schema* schema = find_schema("", step.op, step.version);
    ASSERT_NE(schema, nullptr);
    EXPECT_EQ(find_step(*schema), &step);
  }
}

TEST(Rules, MarkEveryStepThatChangesTheSignatureAsRewritten) {
  for (const Step& step : all_steps()) {
    if (step.change == Change::kRewritten) continue;
    SCOPED_TRACE(fmt::format("{}-{}", step.op, step.version));
    const Schema* after = find_schema("", step.op, step.version);
    const Schema* before = find_schema("", step.op, step.version - 1);
    ASSERT_TRUE(before != nullptr && after != nullptr);
    EXPECT_EQ(form_of(before->inputs), form_of(after->inputs));
    EXPECT_EQ(form_of(before->outputs), form_of(after->outputs));
    EXPECT_EQ(form_of(before->attributes), form_of(after->attributes));
    if (step.change == Change::kUnchanged) {
      EXPECT_EQ(types_of(*before), types_of(*after));
    }
  }
}

}  // namespace
}  // namespace nnferry::opset
