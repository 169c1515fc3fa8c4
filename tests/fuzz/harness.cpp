#include "harness.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <new>
#include <stdexcept>
#include <vector>

#include "base/budget.h"
#include "base/error.h"
#include "support/scratch_folder.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace nnferry::fuzzing {
namespace {

// Small, so that a model that keeps to them runs quickly.
constexpr int64_t kMemoryBytes = 16 << 20;
constexpr double kWork = 1 << 21;

// Of the exact size, so that AddressSanitizer sees a read past the end.
Bytes copy_of(const uint8_t* data, size_t size) {
  return Bytes::adopt(std::vector<uint8_t>(data, data + size));
}

// Zero if it gives nothing that fits.
size_t deliver(const std::function<std::string()>& make, uint8_t* out, size_t max_size) {
  std::string result;
  if (!attempt([&] { result = make(); }) || result.size() > max_size) return 0;
  std::ranges::copy(result, out);
  return result.size();
}

}  // namespace

int64_t Dice::integer() {
  if (!one_in(3)) return one_in(4) ? below(80) - 8 : below(8) - 2;
  constexpr int kWidths[] = {7, 8, 16, 31, 31, 32, 32, 48, 61, 62, 62, 63, 63, 63, 63};
  const uint64_t edge = (uint64_t{1} << among(kWidths)) + below(3) - 1;
  return static_cast<int64_t>(one_in(3) ? -edge : edge);
}

double Dice::real() {
  constexpr double kOdd[] = {0.0, -0.0, 0.5, -0.5, 1e-3, 1e-30, 1e-45, 3e38, -3e38, INFINITY, -INFINITY, NAN};
  return one_in(2) ? among(kOdd) : static_cast<double>(integer());
}

bool attempt(const std::function<void()>& work) {
  try {
    const WorkBudget budget(kWork);
    work();
    return true;
  } catch (const Error&) {
    return false;
  } catch (const TooCostly&) {
    return false;
  } catch (const std::bad_alloc&) {
    return false;
  } catch (const std::length_error&) {
    return false;
  }
}

void insist(bool holds, std::string_view promise) {
  if (holds) return;
  fmt::print(stderr, "Broken promise: {}\n", promise);
  std::abort();
}

std::string scratch_path(const std::string& name) {
  static const ScratchFolder folder;
  return folder.path(name);
}

std::string scratch_file(const std::string& name, std::string_view contents) {
  std::string path = scratch_path(name);
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const MemoryScope memory{MemoryBudget(kMemoryBytes)};
  attempt([&] { fuzz(copy_of(data, size)); });
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  Dice dice(seed);
  const size_t new_size = deliver([&] { return mutate(copy_of(data, size), dice); }, data, max_size);
  return new_size > 0 ? new_size : LLVMFuzzerMutate(data, size, max_size);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* other,
                                            size_t other_size, uint8_t* out, size_t max_size, unsigned seed) {
  Dice dice(seed);
  return deliver([&] { return cross(copy_of(data, size), copy_of(other, other_size), dice); }, out, max_size);
}

}  // namespace nnferry::fuzzing
