// GatherElements, GatherND and their scattering twins, with indices that only the run knows.

#include "runtime/steps/movement/indexing.h"
#include "engine/bind/stage_builder.h"

namespace nnferry::engine {
namespace {

// Strides count the slices after the first `depth` axes.
kernels::View::Loops loops_over(const Ints& shape, int64_t depth) {
  kernels::View::Loops loops;
  for (int64_t axis = 0; axis < depth; ++axis)
    loops.push_back({shape[axis], element_count(shape, axis + 1, depth)});
  return loops;
}

// Its `slice_bytes` still count elements.
runtime::Indexing element_indexing(const Operands& op, const Ints& data, const Ints& indices) {
  const int64_t rank = std::ssize(data);
  const int64_t axis = normalize_axis(op.integer("axis"), rank);
  kernels::View::Loops loops = loops_over(data, rank);
  const kernels::View::Loop indexed = loops[axis];
  for (int64_t other = 0; other < rank; ++other) loops[other].size = indices[other];
  loops[axis].stride = 0;
  return {kernels::View::joined({loops}), {indexed}, 1};
}

runtime::Indexing slice_indexing(const Operands& op, const Ints& data, const Ints& indices) {
  const int64_t batch_axes = op.integer("batch_dims", 0);
  const int64_t depth = batch_axes + indices.back();
  const kernels::View::Loops loops = loops_over(data, depth);
  const kernels::View::Loops starts = {
      {element_count(data, 0, batch_axes), element_count(data, batch_axes, depth)},
      {element_count(indices, batch_axes, std::ssize(indices) - 1), 0}};
  return {kernels::View::joined({starts}),
          {loops.begin() + batch_axes, loops.end()},
          element_count(data, depth, std::ssize(data))};
}

template <auto kIndexing>
OrDecline<Lowering> by_indices(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  const std::string reduction(op.text("reduction", "none"));
  if (reduction != "none" && reduction != "add") return decline("reduction '{}' is not supported", reduction);
  const auto bind = [node, adds = reduction == "add"](StageBuilder& stage) -> BindResult {
    const Value* data = node->input(0);
    const Value* indices = node->input(1);
    if (adds && stage.dtype(data) != DType::kFloat) return unsupported_type(stage.dtype(data));
    const int64_t width = byte_width(stage.dtype(data));
    runtime::Indexing indexing = stage.parameters(*node, [&](const Operands& known) {
      return kIndexing(known, stage.shape(data), stage.shape(indices));
    });
    indexing.slice_bytes *= width;
    indexing.wide_indices = stage.dtype(indices) == DType::kInt64;
    runtime::Step step = {runtime::GatherIndexed{indexing}, {stage.read(data), stage.read(indices)}};
    if (const Value* updates = node->input(2)) {
      step.kernel = runtime::ScatterIndexed{indexing, element_count(stage.shape(data)) * width, adds};
      step.reads.push_back(stage.read(updates));
    }
    step.writes = {stage.new_result()};
    stage.add(std::move(step));
    return kBound;
  };
  return Lowering{.operands = {node->inputs().begin(), node->inputs().end()}, .bind = bind, .any_type = true};
}

constexpr Rule kIndexingRules[] = {
    {"GatherElements", by_indices<element_indexing>}, {"GatherND", by_indices<slice_indexing>},
    {"Scatter", by_indices<element_indexing>},        {"ScatterElements", by_indices<element_indexing>},
    {"ScatterND", by_indices<slice_indexing>},
};

}  // namespace

Family indexing_family() { return {kIndexingRules}; }

}  // namespace nnferry::engine
