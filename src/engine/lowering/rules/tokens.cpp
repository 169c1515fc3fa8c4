// Operators that look up, turn or store a row for each token.

#include "runtime/steps/tokens.h"

#include "engine/bind/strided.h"
#include "engine/lowering/whole_node.h"
#include "ops/nn/embedding_inputs.h"
#include "runtime/steps/elementwise.h"
#include "runtime/steps/rowwise.h"

namespace nnferry::engine {
namespace {

using runtime::Slot;

// A stored table is read where it lies in the file, so that only the rows in use come into memory.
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

std::optional<Tuning> tune_gather(const Operands& op, const Context& /*context*/) {
  const Value* table = op.node().input(0);
  const Value* indices = op.node().input(1);
  const auto bind = [=, axis = op.integer("axis")](StageBuilder& stage) {
    if (stage.dtype(indices) != DType::kInt64 && stage.dtype(indices) != DType::kInt32) return false;
    stage.add({gather_kernel(stage, table, normalize_axis(axis, std::ssize(stage.shape(table))), indices),
               {read_table(stage, table), stage.read(indices)},
               {stage.new_result()}});
    return true;
  };
  return Tuning{.operands = {table, indices}, .bind = bind, .any_type = true};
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

  bool bind(StageBuilder& stage) const {
    for (const Value* ids : {node->input(kIds), node->input(kSegmentIds), node->input(kPositionIds)}) {
      if (ids && (stage.dtype(ids) != DType::kInt32 || stage.shape(ids) != stage.shape(node->input(kIds))))
        return false;
    }
    if (!all_floats(stage, *node, {kWords, kPositions, kSegments, kGamma, kBeta})) return false;
    const int64_t tokens = element_count(stage.shape(node->input(kIds)));
    const int64_t width = stage.result_shape().back();
    const auto look_up = [&](embedding::Input table, embedding::Input ids, Slot to) {
      runtime::GatherRows kernel = gather_kernel(stage, node->input(table), 0, node->input(kIds));
      kernel.takes_ids = true;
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
    return true;
  }
};

std::optional<Tuning> tune_embedding(const Operands& op, const Context& /*context*/) {
  const Embedding embedding{&op.node(), op.real("epsilon")};
  return tuning_of_all(op.node(), {op.node().output(2)},
                       [embedding](StageBuilder& stage) { return embedding.bind(stage); },
                       {.any_type = true});
}

template <bool kIsVendors>
std::optional<Tuning> tune_rotary(const Operands& op, const Context& /*context*/) {
  const Node& node = op.node();
  constexpr size_t kCosines = kIsVendors ? 2 : 1;
  const Value* positions = node.input(kIsVendors ? 1 : 3);
  const int64_t stated_heads = op.integer("num_heads", 0);
  const auto bind = [=, &node, interleaved = op.flag("interleaved")](StageBuilder& stage) {
    if (!all_floats(stage, node, {0, kCosines, kCosines + 1})) return false;
    if (positions && stage.dtype(positions) != DType::kInt64) return false;
    const Ints& shape = stage.result_shape();
    const Ints& table = stage.shape(node.input(kCosines));
    const int64_t pairs = table.back();
    const Strided x = Strided::by_head(shape, stated_heads != 0 ? stated_heads : shape[2] / (2 * pairs));
    const bool counts_on = positions && stage.shape(positions).size() < 2;
    const Ints per_token = positions ? stage.shape(positions) : Ints{table[0], table[1]};
    const runtime::RotatePairs kernel{.batch = {x.shape[0], x.shape[1]},
                                      .heads = x.matrices(2),
                                      .length = x.shape[2],
                                      .rotation = {x.shape[3], pairs, interleaved},
                                      .tokens = Strided::dense(per_token).matrices(0).strides,
                                      .table_rows = table[0],
                                      .counts_on = counts_on};
    stage.add({kernel,
               {stage.read(node.input(0)), stage.read(node.input(kCosines)),
                stage.read(node.input(kCosines + 1)), stage.read_if_given(positions)},
               {stage.new_result()}});
    return true;
  };
  return tuning_of_all(node, {}, bind, {.any_type = true});
}

std::optional<Tuning> tune_cache_update(const Operands& op, const Context& /*context*/) {
  if (op.text("mode") != "linear") return std::nullopt;
  const Node& node = op.node();
  const auto bind = [&node, stated_axis = op.integer("axis")](StageBuilder& stage) {
    const Value* starts = node.input(2);
    if (starts && stage.dtype(starts) != DType::kInt64) return false;
    const Ints& shape = stage.result_shape();
    const int64_t axis = normalize_axis(stated_axis, std::ssize(shape));
    const int64_t row_bytes =
        element_count(shape, axis + 1, std::ssize(shape)) * byte_width(stage.dtype(stage.result()));
    stage.add({runtime::UpdateCache{shape[0], element_count(shape, 1, axis), shape[axis],
                                    stage.shape(node.input(1))[axis], row_bytes},
               {stage.read(node.input(0)), stage.read(node.input(1)), stage.read_if_given(starts)},
               {stage.new_result()}});
    return true;
  };
  return tuning_of_all(node, {}, bind, {.any_type = true});
}

constexpr TunerEntry kTuners[] = {
    {"EmbedLayerNormalization", tune_embedding, kMicrosoftDomain},
    {"Gather", tune_gather},
    {"RotaryEmbedding", tune_rotary<false>},
    {"RotaryEmbedding", tune_rotary<true>, kMicrosoftDomain},
    {"TensorScatter", tune_cache_update},
};

}  // namespace

Family tokens_family() { return {kTuners}; }

}  // namespace nnferry::engine
