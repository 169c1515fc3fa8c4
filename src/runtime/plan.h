#pragma once

#include <array>
#include <cstdint>
#include <variant>
#include <vector>

#include "kernels/channelwise.h"
#include "kernels/convolution.h"

// A plan is plain data: no pointers, no graph, and nothing that depends on the number of threads.
namespace nnferry::runtime {

// Where floats lie during a run.
struct Slot {
  enum class Space { kNone, kArena, kInput, kOutput, kConstant };
  Space space = Space::kNone;
  int64_t index = 0;  // among the buffers of that space
};

// The weights of the groups follow each other, each group packed by itself.
struct Convolve {
  kernels::Convolution group;
  int64_t groups = 1;
};

struct ConvolveDepthwise {
  kernels::Window window;
  int64_t channels;
};

struct Pool {
  kernels::Pooling pooling;
  kernels::Window window;
  int64_t channels;
};

// The epilogue alone.
struct Elementwise {
  int64_t rows;
  int64_t channels;
};

struct Transpose {
  int64_t matrices;
  int64_t rows;
  int64_t columns;
};

// Copies a dense matrix into the columns of the output from `first_column` on.
struct Copy {
  int64_t rows;
  int64_t columns;
  int64_t output_columns;
  int64_t first_column;
};

// Which kernel, and its parameters.
using Kernel = std::variant<Convolve, ConvolveDepthwise, Pool, Elementwise, Transpose, Copy>;

struct Step {
  Kernel kernel;
  Slot input;
  Slot output;
  Slot weights;
  // See kernels::Epilogue.
  Slot scale;
  Slot shift;
  Slot addend;
  Slot slopes;
  kernels::Activation activation;

  std::array<Slot, 7> slots() const { return {input, output, weights, scale, shift, addend, slopes}; }
};

// In floats.
struct ArenaBuffer {
  int64_t size = 0;
  int64_t offset = 0;
};

struct Plan {
  std::vector<Step> steps;
  std::vector<ArenaBuffer> buffers;
  int64_t arena_size = 0;
};

const char* kernel_name(const Kernel& kernel);

// Floating-point operations, without those of a fused epilogue.
double flops(const Kernel& kernel);

}  // namespace nnferry::runtime
