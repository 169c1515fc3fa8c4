// Lookups in a table of embeddings: Gather with indices computed at run time, and EmbedLayerNormalization.

#include "engine/lowering/optional_operands.h"
#include "ops/nn/embedding_inputs.h"
#include "runtime/steps/attention/attend.h"
#include "runtime/steps/elementwise/elementwise.h"
#include "runtime/steps/movement/rows.h"
#include "runtime/steps/rowwise/rowwise.h"

namespace nnferry::engine {
namespace {

using runtime::Slot;

// A stored table is read in the mapped file, so that only the rows in use are paged in.
Slot read_table(StageBuilder& stage, const Value* table) {
  const Tensor* stored = stage.known(table);
  if (!stored || stored->dtype() != DType::kFloat) return stage.read(table);
  return stage.constant(stored_bytes_of(*stored));
}

runtime::GatherRows gather_kernel(const StageBuilder& stage, const Value* table, int64_t axis,
                                  const Value* indices) {
  const Ints& shape = stage.shape(table);
  return {element_count(shape, 0, axis), shape[axis],
          element_count(shape, axis + 1, std::ssize(shape)) * byte_width(stage.dtype(table)),
          element_count(stage.shape(indices)), stage.dtype(indices) == DType::kInt64};
}

OrDecline<Lowering> lower_gather(const Operands& op, const Context& /*context*/) {
  const Value* table = op.node().input(0);
  const Value* indices = op.node().input(1);
  const auto bind = [=, axis = op.integer("axis")](StageBuilder& stage) -> BindResult {
    if (stage.dtype(indices) != DType::kInt64 && stage.dtype(indices) != DType::kInt32)
      return unsupported_type(stage.dtype(indices));
    stage.add({gather_kernel(stage, table, normalize_axis(axis, std::ssize(stage.shape(table))), indices),
               {read_table(stage, table), stage.read(indices)},
               {stage.new_result()}});
    return kBound;
  };
  return Lowering{.operands = {table, indices}, .bind = bind, .any_type = true};
}

struct Embedding {
  using enum embedding::Input;

  const Node* node;
  double epsilon;

  // The positions count from zero in each sequence, unless they are given.
  Slot read_ids(StageBuilder& stage, embedding::Input input) const {
    if (node->input(input)) return stage.read(node->input(input));
    const Ints& tokens = stage.shape(node->input(kIds));
    std::vector<int32_t> positions(element_count(tokens));
    for (int64_t i = 0; i < std::ssize(positions); ++i) positions[i] = static_cast<int32_t>(i % tokens[1]);
    return stage.constant(Tensor::vector(std::move(positions)));
  }

  BindResult bind(StageBuilder& stage) const {
    if (const auto why = check_types(stage, *node, {kIds, kSegmentIds, kMask, kPositionIds}, DType::kInt32))
      return *why;
    for (const Value* ids : {node->input(kIds), node->input(kSegmentIds), node->input(kPositionIds)}) {
      if (ids && stage.shape(ids) != stage.shape(node->input(kIds)))
        return decline("broadcasting the ids {} of shape {} is not supported", ids, stage.shape(ids));
    }
    if (const auto why = check_types(stage, *node, {kWords, kPositions, kSegments, kGamma, kBeta}))
      return *why;
    const int64_t tokens = element_count(stage.shape(node->input(kIds)));
    const int64_t width = stage.result_shape().back();
    const auto look_up = [&](embedding::Input table, embedding::Input ids, Slot to) {
      runtime::GatherRows kernel = gather_kernel(stage, node->input(table), 0, node->input(kIds));
      kernel.rejects_negative = true;
      stage.add({kernel, {read_table(stage, node->input(table)), read_ids(stage, ids)}, {to}});
    };
    const Slot sum = is_needed(node->output(2)) ? stage.new_result(node->output(2), Layout::kPlain)
                                                : stage.scratch(tokens * width);
    look_up(kWords, kIds, sum);
    for (const auto& [table, ids] : {std::pair{kPositions, kPositionIds}, {kSegments, kSegmentIds}}) {
      if (!node->input(table)) continue;
      const Slot term = stage.scratch(tokens * width);
      look_up(table, ids, term);
      stage.add({runtime::Elementwise{tokens, width}, {sum}, {sum}, {.addend = term}});
    }
    stage.add({runtime::NormalizeRows{tokens, {width, epsilon, true}},
               {sum, stage.read(node->input(kGamma)), stage.read(node->input(kBeta))},
               {stage.new_result()}});
    if (is_needed(node->output(1))) {
      const Ints& ids = stage.shape(node->input(kIds));
      stage.add({runtime::CountShownKeys{ids[0], node->input(kMask) ? ids[1] : 0},
                 {stage.read_if_given(node->input(kMask))},
                 {stage.new_result(node->output(1), Layout::kPlain)}});
    }
    return kBound;
  }
};

OrDecline<Lowering> lower_embedding(const Operands& op, const Context& /*context*/) {
  const Embedding embedding{&op.node(), op.real("epsilon")};
  return lowering_with_all_inputs(op.node(), {op.node().output(1), op.node().output(2)},
                                  [embedding](StageBuilder& stage) { return embedding.bind(stage); },
                                  {.any_type = true});
}

constexpr Rule kEmbeddingRules[] = {
    {"EmbedLayerNormalization", lower_embedding, kMicrosoftDomain},
    {"Gather", lower_gather},
};

}  // namespace

Family embedding_family() { return {kEmbeddingRules}; }

}  // namespace nnferry::engine
