#include "support/verdicts.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "support/text_model.h"

namespace nnferry {

Model model_with(const Pair& pair, const char* nodes) {
  return model_from(fmt::format("g {} {{ {} }}", pair.head, nodes), pair.opset);
}

void expect_verdict(const Pair& pair, Relation relation, Verdict expected,
                    const std::optional<Feeds>& inputs) {
  const Verification report = verify(model_with(pair, pair.first), model_with(pair, pair.second),
                                     {relation, inputs ? GivenSamples::of(*inputs) : GivenSamples()});
  const std::string text = report.divergence ? report.divergence->text() : join(report.gaps.lines());
  EXPECT_EQ(name_of(report.verdict()), name_of(expected)) << pair.name << ": " << text;
  EXPECT_NE(text.find(pair.mentions), std::string::npos) << pair.name << ": " << text;
}

Tensor ramp(int count, float step) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<float>(i) * step;
  return Tensor::vector(std::move(values));
}

}  // namespace nnferry
