// The work and the memory of long loops, measured by counting allocations.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "interp/interpreter.h"
#include "support/text_model.h"

namespace {

struct Usage {
  size_t bytes = 0;  // ever allocated
  int64_t blocks = 0;
  int64_t most_blocks = 0;
};

thread_local Usage usage;

}  // namespace

[[gnu::noinline]] void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  usage.bytes += size;
  usage.most_blocks = std::max(usage.most_blocks, ++usage.blocks);
  return std::malloc(std::max<size_t>(size, 1));
}

[[gnu::noinline]] void* operator new(size_t size) {
  if (void* block = operator new(size, std::nothrow)) return block;
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  if (block != nullptr) --usage.blocks;
  std::free(block);
}

[[gnu::noinline]] void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }

namespace nnferry {
namespace {

// The model must count its iterations.
Usage usage_of(const Model& model, int64_t trips) {
  const Interpreter interpreter(model);
  usage = {};
  const Datum count = interpreter.run({{"trips", Tensor::scalar(trips)}}).front();
  EXPECT_EQ(count.tensor().item<int64_t>(), trips);
  return usage;
}

TEST(LongLoop, AppendingTakesLinearWork) {
  const Model model = model_from(R"(g (int64 trips) => (count) {
    none = SequenceEmpty<dtype=7>()
    all = Loop(trips, "", none) <body = b (i, go, s) => (go, longer) { longer = SequenceInsert(s, i) }>
    count = SequenceLength(all)
  })");
  EXPECT_LT(usage_of(model, 4096).bytes, 5 * usage_of(model, 1024).bytes);
}

TEST(LongLoop, KeepsNothingOfEarlierIterations) {
  const Model model = model_from(R"(g (int64 trips) => (count) <int64 zero = {0}, int64 one = {1}> {
    count = Loop(trips, "", zero) <body = b (i, go, n) => (go, next) { next = Add(n, one) }>
  })");
  const int64_t for_few = usage_of(model, 10).most_blocks;
  EXPECT_LE(usage_of(model, 20000).most_blocks, for_few);
}

}  // namespace
}  // namespace nnferry
