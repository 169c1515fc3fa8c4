#include "base/random_seed.h"

#include <atomic>
#include <random>

namespace nnferry {
namespace {

std::atomic<bool> is_seeded = false;
std::atomic<uint64_t> chosen_seed = 0;

}  // namespace

uint64_t next_random_seed() {
  constexpr uint64_t kOddStep = 0x9E3779B97F4A7C15;  // so that neighbouring seeds share no stream
  return is_seeded ? chosen_seed.fetch_add(kOddStep) : std::random_device()();
}

void set_random_seed(uint64_t seed) {
  chosen_seed = seed;
  is_seeded = true;
}

}  // namespace nnferry
