#include "support/fast_kernels.h"

#include <cmath>

#include "kernels/simd/instruction_set.h"
#include "support/float_instruction_sets.h"

namespace nnferry {

testing::AssertionResult runs_fast(const std::string& body, bool special, int opset) {
  for (const std::string first : {"Identity", "MaxPool<kernel_shape=[1,1]>"}) {
    const auto model = seeded_model(
        "(float[2,20,6,14] fed, float[20,1,1] wc, float[14] wx, float[2,1,6,1] b, float[2,20,6,14] z, "
        "float[20] ws, "
        "float[20] wb) => (y) { x = " +
            first + "(fed) " + body + "}",
        opset);
    Feeds feeds = seeded_feeds(*model);
    if (special) {
      std::vector<float> values = seeded({2, 20, 6, 14}).as<float>().copy();
      const float specials[] = {NAN, INFINITY, -INFINITY, 0, -0.0F, 0.5F, -2.5F, 1e-40F};
      for (size_t i = 0; i < std::size(specials); ++i) values[i * 419] = specials[i];
      feeds[0] = {"fed", Tensor::of({2, 20, 6, 14}, values)};
    }
    const Session session(model);
    const std::string steps = steps_of(session, feeds);
    if (steps.find('[') != std::string::npos)
      return testing::AssertionFailure() << body << " runs as " << steps;
    for (const std::string& set : kernels::float_instruction_sets()) {
      const kernels::ScopedInstructionSet scope(set);
      testing::AssertionResult result = agrees(Session(model), *model, feeds);
      if (!result) return result << " in " << body << " after " << first << " on " << set;
    }
  }
  return testing::AssertionSuccess();
}

std::string ints_constant(const std::string& name, const std::string& values) {
  return name + " = Constant<value_ints=[" + values + "]>() ";
}

testing::AssertionResult agrees_on(const std::string& graph, const Feeds& feeds) {
  const auto model = seeded_model(graph);
  return agrees(Session(model), *model, feeds);
}

}  // namespace nnferry
