#include "runtime/arena.h"

#include <gtest/gtest.h>

#include "runtime/steps/conv/image_convolution.h"

namespace nnferry::runtime {
namespace {

Slot buffer(int64_t index) { return {Slot::Space::kArena, index}; }

TEST(Arena, AChainNeedsTwoBuffers) {
  Plan plan{.buffers = {{100}, {100}, {100}, {100}}};
  for (int64_t i = 0; i < 3; ++i) plan.steps.push_back({.reads = {buffer(i)}, .writes = {buffer(i + 1)}});
  lay_out_arena(plan);
  EXPECT_EQ(plan.arena_size, 2 * 128);
  EXPECT_EQ(plan.buffers[1].offset, 128);
  EXPECT_EQ(plan.buffers[2].offset, 0);
}

TEST(Arena, AResidualStaysUntilItIsAdded) {
  Plan plan{.steps = {{.reads = {buffer(0)}, .writes = {buffer(1)}},
                      {.reads = {buffer(1)}, .writes = {buffer(2)}},
                      {.reads = {buffer(2)}, .writes = {buffer(3)}, .epilogue = {.addend = buffer(0)}}},
            .buffers = {{64}, {64}, {64}, {128}}};
  lay_out_arena(plan);
  EXPECT_EQ(plan.buffers[2].offset, 128);
  EXPECT_EQ(plan.buffers[3].offset, 192);  // the gap that buffer 1 left is too small
  EXPECT_EQ(plan.arena_size, 320);
}

TEST(Arena, AResultTakesThePlaceOfItsAddend) {
  const ConvolveImage kernel{.passes = {{}}};
  Plan plan{.steps = {{.reads = {buffer(0)}, .writes = {buffer(1)}},
                      {.kernel = kernel,
                       .reads = {buffer(1)},
                       .writes = {buffer(2)},
                       .epilogue = {.addend = buffer(0)}},
                      {.reads = {buffer(2)}, .writes = {buffer(3)}}},
            .buffers = {{64}, {64}, {64}, {64}}};
  lay_out_arena(plan);
  EXPECT_EQ(plan.buffers[2].offset, 0);
  EXPECT_EQ(plan.buffers[3].offset, 64);
  EXPECT_EQ(plan.arena_size, 128);
}

}  // namespace
}  // namespace nnferry::runtime
