#include "runtime/arena.h"

#include <gtest/gtest.h>

namespace nnferry::runtime {
namespace {

Slot buffer(int64_t index) { return {Slot::Space::kArena, index}; }

TEST(Arena, AChainNeedsTwoBuffers) {
  Plan plan{.buffers = {{100}, {100}, {100}, {100}}};
  for (int64_t i = 0; i < 3; ++i) plan.steps.push_back({.input = buffer(i), .output = buffer(i + 1)});
  lay_out_arena(plan);
  EXPECT_EQ(plan.arena_size, 2 * 112);
  EXPECT_EQ(plan.buffers[1].offset, 112);
  EXPECT_EQ(plan.buffers[2].offset, 0);
}

TEST(Arena, AResidualStaysUntilItIsAdded) {
  Plan plan{.steps = {{.input = buffer(0), .output = buffer(1)},
                      {.input = buffer(1), .output = buffer(2)},
                      {.input = buffer(2), .output = buffer(3), .addend = buffer(0)}},
            .buffers = {{16}, {16}, {16}, {32}}};
  lay_out_arena(plan);
  EXPECT_EQ(plan.buffers[2].offset, 32);
  EXPECT_EQ(plan.buffers[3].offset, 48);  // the gap that buffer 1 left is too small
  EXPECT_EQ(plan.arena_size, 80);
}

}  // namespace
}  // namespace nnferry::runtime
