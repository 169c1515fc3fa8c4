#include "mxnet/to_onnx/translation.h"

#include <algorithm>

namespace nnferry::mxnet {

#define NNFERRY_FAMILY(name) Translations name##_translations();
#include "mxnet/to_onnx/families.inc"
#undef NNFERRY_FAMILY

namespace {

Translations collect() {
  Translations all;
#define NNFERRY_FAMILY(name) std::ranges::move(name##_translations(), std::back_inserter(all));
#include "mxnet/to_onnx/families.inc"  // NOLINT(readability-duplicate-include)
  std::ranges::sort(all, {}, &Translation::op);
  return all;
}

}  // namespace

NodeOutputs numbered(const Values& values) {
  NodeOutputs outputs;
  for (Value* value : values)
    outputs.push_back({value, "output" + (values.size() > 1 ? std::to_string(outputs.size()) : "")});
  return outputs;
}

const Translations& all_translations() {
  static const Translations kAll = collect();
  return kAll;
}

const Translation* find_translation(std::string_view op) {
  const Translations& all = all_translations();
  const auto row = std::ranges::lower_bound(all, op, {}, &Translation::op);
  return row != all.end() && row->op == op ? &*row : nullptr;
}

}  // namespace nnferry::mxnet
