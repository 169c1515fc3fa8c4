#pragma once

#include <cstdint>

namespace nnferry {

// For one run of a random operator that has no seed of its own.
uint64_t next_random_seed();

// Makes those that follow repeatable, in the whole process.
void set_random_seed(uint64_t seed);

}  // namespace nnferry
