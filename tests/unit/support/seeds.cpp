#include "support/seeds.h"

#include <cstdlib>
#include <fstream>
#include <functional>
#include <map>
#include <string>

#include "base/error.h"
#include "formats/onnx/onnx_binary.h"
#include "formats/onnx_text/onnx_text.h"
#include "ir/clone.h"

namespace nnferry {

void record_seed(const Model& model, const Feeds& feeds) {
  const char* folder = std::getenv("NNFERRY_SEEDS");
  if (folder == nullptr) return;
  // A test that sweeps the parameters of one graph would give thousands of seeds that reach the same code.
  constexpr int kMostAlike = 64;
  static std::map<std::string, int> counts;
  std::string operators;
  for (const Node& node : model.graph->nodes()) operators += node.op_type + " ";
  if (++counts[operators] > kMostAlike) return;
  Model seed = clone(model);
  for (const Port& port : seed.graph->inputs()) {
    if (const Datum* feed = find_named(feeds, port.value->name()))
      seed.graph->set_initializer(port.value, StoredTensor{feed->tensor()});
  }
  const size_t hash = std::hash<std::string>()(encode_onnx(seed));
  seed.model_version = static_cast<int64_t>(hash % 1000);  // the fuzzers take their options from it
  const std::string stem = fmt::format("{}/{:016x}", folder, hash);
  std::ofstream(stem + ".onnx", std::ios::binary) << encode_onnx(seed);
  try {
    const std::string text = to_onnx_text(seed);
    std::ofstream(stem + ".onnxtxt") << text;
  } catch (const Error&) {
    // Not every model can be written as text.
  }
}

}  // namespace nnferry
