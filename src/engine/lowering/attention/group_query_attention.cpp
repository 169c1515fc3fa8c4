// com.microsoft's GroupQueryAttention, as two steps: one appends to the cache, and one attends.

#include <algorithm>

#include "engine/lowering/attention/cache.h"
#include "engine/lowering/optional_operands.h"
#include "ops/attention/group_query_attributes.h"
#include "runtime/steps/attention/cache.h"

namespace nnferry::engine {
namespace {

struct GroupQueryLowering : GroupQueryAttributes {
  const Node& node;

  const Value* present() const { return node.output(1) ? node.output(1) : node.output(2); }

  OrDecline<bool> check(const StageBuilder& stage) const {
    if (const auto why = check_types(
            stage, node, {kQuery, kKey, kValue, kPastKey, kPastValue, kCosines, kSines, kScoreBias, kSinks}))
      return *why;
    for (const Value* input : {node.input(kCosines), node.input(kScoreBias)}) {
      if (input && element_count(stage.shape(input)) == 0) return decline("{} is empty", input);
    }
    const OrDecline<bool> grows = has_growing_cache(stage, node, {kPastKey, kPastValue}, {kScoreBias});
    if (!grows || !*grows) return grows;
    const bool is_continued = !present() || stage.growing_axis(present());
    if (!is_continued || !stage.is_stage_input(node.input(kLastKeys))) return not_applicable();
    return true;
  }

  runtime::AppendGroupedHeads appending(const StageBuilder& stage, bool grows) const {
    const Ints& queries = stage.shape(node.input(kQuery));
    const int64_t size = stage.result_shape()[2] / heads;
    const int64_t cached = cached_rows(stage, node.input(kPastKey));
    const Ints table = rotates ? stage.shape(node.input(kCosines)) : Ints{0, 0};
    const Value* positions = rotates ? node.input(kPositions) : nullptr;
    return {.items = queries[0],
            .tokens = queries[1],
            .heads = heads,
            .groups = groups,
            .query_stride = queries[2],
            .key_stride = packed ? queries[2] : groups * size,
            .cached_rows = cached,
            .present_rows = present() ? stage.shape(present())[2] : cached + queries[1],
            .rotation = {size, table[1], interleaved},
            .table_rows = table[0],
            .positions_stride = positions ? stage.shape(positions)[1] : 0,
            .grows = grows};
  }

  BindResult operator()(StageBuilder& stage) const {
    const OrDecline<bool> grows = check(stage);
    if (!grows) return grows.why();
    const runtime::AppendGroupedHeads step = appending(stage, *grows);
    const int64_t size = step.rotation.size;
    const Ints cache = {step.items, groups, step.present_rows, size};
    const auto open = [&](Input past, size_t output) {
      return CacheSlots::open(stage, node.input(past), node.output(output), element_count(cache),
                              node.input(kLastKeys));
    };
    const auto read = [&](Input input) { return stage.read_if_given(node.input(input)); };
    const auto read_if_rotating = [&](Input input) { return rotates ? read(input) : runtime::Slot{}; };
    const runtime::Slot queries = read(kQuery);
    const CacheSlots keys = open(kPastKey, 1);
    const CacheSlots values = open(kPastValue, 2);
    const runtime::Slot lengths = stage.scratch<int64_t>(2 * step.items);
    const runtime::Slot rotated =
        rotates ? stage.scratch(element_count(stage.result_shape())) : runtime::Slot{};
    stage.add({step,
               {queries, packed ? queries.advanced(heads * size) : read(kKey),
                packed ? queries.advanced((heads + groups) * size) : read(kValue), keys.past, values.past,
                read(kLastKeys), read(kTotal), read_if_rotating(kCosines), read_if_rotating(kSines),
                read_if_rotating(kPositions)},
               {keys.present, values.present, lengths, rotated}});

    const int64_t stride = rotates ? heads * size : step.query_stride;
    AttentionOperands operands{
        .queries = {rotates ? rotated : queries,
                    {{step.items, heads, step.tokens, size}, {step.tokens * stride, size, stride, 1}}},
        .keys = {keys.present, Strided::dense(cache)},
        .values = {values.present, Strided::dense(cache)},
        .valid_keys = lengths,
        .first_queries = lengths.advanced<int64_t>(step.items),
        .grows = *grows};
    if (const Value* bias = node.input(kScoreBias)) {
      operands.mask = {stage.read(bias), Strided::dense(stage.shape(bias))};
      operands.covered_keys = stage.shape(bias).back();
    }
    if (has_sinks) {
      operands.sinks = {
          node.input(kSinks) ? read(kSinks) : stage.constant(Tensor::zeros(DType::kFloat, {heads})),
          Strided::dense({heads, 1, 1})};
    }
    constexpr int64_t kAll = kernels::Attention::kAllKeys;
    operands.add_step_by_groups(stage, scale,
                                {.softcap = static_cast<float>(std::max(softcap, 0.0)),
                                 .keys_before = window > 0 ? std::min(window - 1, kAll) : kAll,
                                 .keys_after = causal ? 0 : kAll,
                                 .masking = {.zeroes_masked_rows = true}});
    return kBound;
  }
};

OrDecline<Lowering> lower_group_query(const Operands& op, const Context& /*context*/) {
  const Node& node = op.node();
  return lowering_with_all_inputs(node, {node.output(1), node.output(2)},
                                  GroupQueryLowering{GroupQueryAttributes::read(op), node},
                                  {.any_type = true, .takes_empty = true, .takes_growing = true});
}

constexpr Rule kGroupQueryRules[] = {{"GroupQueryAttention", lower_group_query, kMicrosoftDomain}};

}  // namespace

Family group_query_attention_family() { return {kGroupQueryRules}; }

}  // namespace nnferry::engine
