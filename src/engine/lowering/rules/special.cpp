#include "runtime/steps/special.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "engine/bind/stage_builder.h"
#include "engine/lowering/tuning.h"

namespace nnferry::engine {
namespace {

std::optional<Tuning> tune_grid_sample(const Operands& op, const Context& /*context*/) {
  const bool is_linear = op.text("mode") == (op.version() < 20 ? "bilinear" : "linear");
  const bool repeats_border = op.text("padding_mode") == "border";
  if (!is_linear || (!repeats_border && op.text("padding_mode") != "zeros")) return std::nullopt;
  const bool align_corners = op.flag("align_corners");
  const Value* x = op.node().input(0);
  const Value* grid = op.node().input(1);
  const auto bind = [=](StageBuilder& stage) {
    const Ints shape = stage.shape(x);
    if (shape.size() != 4) return false;
    const int64_t points = element_count(stage.shape(grid), 1, 3);
    stage.add({.kernel = runtime::SampleGrid{{shape[0], shape[1], shape[2], shape[3], points, align_corners,
                                              repeats_border}},
               .reads = {stage.read(x), stage.read(grid)},
               .writes = {stage.new_result()}});
    return true;
  };
  return Tuning{{x, grid}, bind};
}

Tensor roots_of_unity(int64_t length) {
  std::vector<double> parts;
  for (int64_t k = 0; 2 * k < length; ++k) {
    const double angle = -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length);
    parts.insert(parts.end(), {std::cos(angle), std::sin(angle)});
  }
  const int64_t count = std::ssize(parts);
  return Tensor::of({count}, std::move(parts));
}

std::optional<Tuning> tune_stft(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const Value* window = op.node().input(2);
  const int64_t step = op.integer("frame_step");
  const int64_t stated_length = window ? 0 : op.integer("frame_length");
  const auto bind = [=](StageBuilder& stage) {
    const Ints shape = stage.shape(x);
    const int64_t length = window ? stage.shape(window)[0] : stated_length;
    const bool is_real = shape.size() == 2 || shape[2] == 1;
    if (!is_real || !std::has_single_bit(static_cast<uint64_t>(length))) return false;
    const kernels::Framing framing{shape[0], shape[1], stage.result_shape()[1],
                                   step,     length,   stage.result_shape()[2]};
    stage.add({.kernel = runtime::TransformFrames{framing},
               .reads = {stage.read(x), stage.read_if_given(window), stage.constant(roots_of_unity(length))},
               .writes = {stage.new_result()},
               .task_scratch = framing.scratch_doubles() * int64_t{sizeof(double)}});
    return true;
  };
  return window ? Tuning{{x, window}, bind} : Tuning{{x}, bind};
}

std::optional<Tuning> tune_top_k(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const Value* values = op.node().output(0);
  const Value* indices = op.node().output(1);
  if (!values || !indices) return std::nullopt;
  const int64_t stated_axis = op.integer("axis");
  const bool largest = op.flag("largest", true);
  const auto bind = [=](StageBuilder& stage) {
    if (stage.dtype(x) != DType::kFloat) return false;
    const Ints shape = stage.shape(x);
    const int64_t axis = normalize_axis(stated_axis, std::ssize(shape));
    const kernels::Ranking ranking{element_count(shape, 0, axis), shape[axis],
                                   element_count(shape, axis + 1, std::ssize(shape)),
                                   stage.shape(values)[axis], largest};
    stage.add(
        {.kernel = runtime::RankRows{ranking},
         .reads = {stage.read(x)},
         .writes = {stage.new_result(values, Layout::kPlain), stage.new_result(indices, Layout::kPlain)},
         .task_scratch = ranking.length * int64_t{sizeof(int64_t)}});
    return true;
  };
  return Tuning{.operands = {x}, .bind = bind, .results = {values, indices}, .any_type = true};
}

constexpr TunerEntry kTuners[] = {
    {"GridSample", tune_grid_sample},
    {"STFT", tune_stft},
    {"TopK", tune_top_k},
};

}  // namespace

Family special_family() { return {kTuners}; }

}  // namespace nnferry::engine
