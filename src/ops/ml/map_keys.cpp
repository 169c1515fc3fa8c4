#include "ops/ml/map_keys.h"

#include "ops/core/node_operands.h"
#include "ops/ml/lookup.h"

namespace nnferry {

std::optional<Tensor> keys_looked_up(const Node& node) {
  if (node.schema == nullptr || (node.op_type != "DictVectorizer" && node.op_type != "CastMap"))
    return std::nullopt;
  const NodeOperands op(node);
  if (node.op_type == "DictVectorizer") return one_list_of(op, {"int64_vocabulary", "string_vocabulary"});
  constexpr int64_t kMaxListedKeys = 1 << 24;
  const int64_t count = op.integer("max_map");
  if (op.text("map_form") != "SPARSE" || count < 1 || count > kMaxListedKeys) return std::nullopt;
  return Tensor::vector(iota(count));
}

}  // namespace nnferry
