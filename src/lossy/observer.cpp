#include "lossy/observer.h"

#include <memory>
#include <vector>

#include "ir/clone.h"
#include "rewrite/cut.h"
#include "rewrite/dead_code.h"

namespace nnferry::lossy {

Model with_outputs(const Model& model, std::span<const std::string> names) {
  Model copy = clone(model);
  const auto values = values_by_name(*copy.graph);
  std::vector<Port> outputs;
  for (const std::string& name : names) {
    Value* value = values.at(name);
    outputs.push_back({value, {.type = value->fact.type()}});
  }
  set_outputs(*copy.graph, outputs);
  erase_dead_code(*copy.graph);
  return copy;
}

Session observe(const Model& model, std::span<const std::string> names, int threads) {
  return Session(std::make_shared<const Model>(with_outputs(model, names)), {.threads = threads});
}

}  // namespace nnferry::lossy
