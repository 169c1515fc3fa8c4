#pragma once

#include <cstdint>

namespace nnferry::kernels {

enum class VectorSet : uint8_t { kPortable, kNeon, kSse4, kAvx2, kAvx512 };

// The dot products of narrow numbers that go with a set of vector instructions.
struct DotProducts {
  bool bytes = false;  // AVX-512 VNNI, AVX-VNNI or Arm's SDOT
  bool bfloat16 = false;
};

// The instructions that kernels use. The layout of packed weights depends on them.
struct alignas(4) Processor {
  VectorSet vectors = VectorSet::kPortable;
  DotProducts dots;
  bool has_spare_adders = false;  // beside its multiply-add units; see paired_product.h
};

// Whether this program has kernels for the set.
bool is_built_in(VectorSet vectors);
// Whether this machine has the instructions.
bool can_run(Processor processor);
// The set with all the dot products that this machine has for it.
Processor with_dot_products(VectorSet vectors);
// Whether this machine gains from paired products with that set.
bool has_spare_adders(VectorSet vectors);

// The sums that the micro-kernel keeps in registers: output pixels by filters.
struct TileShape {
  int64_t rows;
  int64_t columns;
  int64_t lanes;
};

// The program around the kernels defines these two: instruction_set.cpp, or a compiled model. They differ
// only while a plan is made for another machine.
Processor running_processor();
Processor planned_processor();

// Of the planned processor.
TileShape tile_shape();
inline DotProducts dot_products() { return planned_processor().dots; }

}  // namespace nnferry::kernels
