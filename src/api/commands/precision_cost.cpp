#include "api/commands/precision_cost.h"

namespace nnferry {

PrecisionCost precision_cost(const std::shared_ptr<const Model>& model, SessionOptions options,
                             EnginePrecision used, const Feeds& inputs, const std::vector<Datum>& results,
                             std::vector<std::string>& notes) {
  if (used != options.precision) notes.emplace_back(kNoBfloat16);
  PrecisionCost cost{used};
  if (used == EnginePrecision::kFloat32) return cost;
  options.precision = EnginePrecision::kFloat32;
  const std::vector<Datum> exact = Session(model, options).run(inputs);
  for (size_t position = 0; position < exact.size(); ++position)
    cost.outputs.push_back(
        {model->graph->output(position)->name(), compare(exact[position], results[position])});
  return cost;
}

}  // namespace nnferry
