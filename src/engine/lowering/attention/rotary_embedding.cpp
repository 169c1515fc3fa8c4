// RotaryEmbedding, the standard's and ONNX Runtime's.

#include "engine/bind/stage_builder.h"
#include "engine/lowering/optional_operands.h"
#include "engine/lowering/strided.h"
#include "runtime/steps/rowwise/rotation.h"

namespace nnferry::engine {
namespace {

template <bool kIsMicrosoft>
OrDecline<Lowering> lower_rotary(const Operands& op, const Context& /*context*/) {
  const Node& node = op.node();
  constexpr size_t kCosines = kIsMicrosoft ? 2 : 1;
  const Value* positions = node.input(kIsMicrosoft ? 1 : 3);
  const int64_t stated_heads = op.integer("num_heads", 0);
  const auto bind = [=, &node, interleaved = op.flag("interleaved")](StageBuilder& stage) -> BindResult {
    if (const auto why = check_types(stage, node, {0, kCosines, kCosines + 1})) return *why;
    if (positions && stage.dtype(positions) != DType::kInt64) return unsupported_type(stage.dtype(positions));
    const Ints& shape = stage.result_shape();
    const Ints& table = stage.shape(node.input(kCosines));
    const int64_t pairs = table.back();
    const Strided x = Strided::by_head(shape, stated_heads != 0 ? stated_heads : shape[2] / (2 * pairs));
    const bool consecutive = positions && stage.shape(positions).size() < 2;
    const Ints per_token = positions ? stage.shape(positions) : Ints{table[0], table[1]};
    const runtime::RotatePairs kernel{.batch = {x.shape[0], x.shape[1]},
                                      .heads = x.matrices(2),
                                      .length = x.shape[2],
                                      .rotation = {x.shape[3], pairs, interleaved},
                                      .tokens = Strided::dense(per_token).matrices(0).strides,
                                      .table_rows = table[0],
                                      .consecutive = consecutive};
    stage.add({kernel,
               {stage.read(node.input(0)), stage.read(node.input(kCosines)),
                stage.read(node.input(kCosines + 1)), stage.read_if_given(positions)},
               {stage.new_result()}});
    return kBound;
  };
  return lowering_with_all_inputs(node, {}, bind, {.any_type = true});
}

constexpr Rule kRotaryEmbeddingRules[] = {
    {"RotaryEmbedding", lower_rotary<false>},
    {"RotaryEmbedding", lower_rotary<true>, kMicrosoftDomain},
};

}  // namespace

Family rotary_embedding_family() { return {kRotaryEmbeddingRules}; }

}  // namespace nnferry::engine
