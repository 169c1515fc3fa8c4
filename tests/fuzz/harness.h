#pragma once

// What the fuzz targets share. Each defines `fuzz`, `mutate` and `cross`, and harness.cpp gives them to
// libFuzzer.

#include <cstdint>
#include <functional>
#include <iterator>
#include <random>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace nnferry::fuzzing {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t below(int64_t bound) { return static_cast<int64_t>(engine_() % bound); }
  bool one_in(int64_t count) { return below(count) == 0; }
  // Mostly small, and otherwise at the edge of some integer type.
  int64_t integer();
  double real();

  template <class Range>
  auto& among(Range& range) {
    return std::data(range)[below(std::ssize(range))];
  }

 private:
  std::mt19937_64 engine_;
};

void fuzz(const Bytes& input);
// An empty result leaves the work to libFuzzer's changes of bytes.
std::string mutate(const Bytes& input, Dice& dice);
std::string cross(const Bytes& input, const Bytes& other, Dice& dice);

// Whether `work` succeeded. An Error or a spent budget is an answer; any other exception is a finding.
bool attempt(const std::function<void()>& work);
// Makes a finding of a promise that does not hold.
void insist(bool holds, std::string_view promise);

// In a folder that this process alone uses.
std::string scratch_path(const std::string& name);
std::string scratch_file(const std::string& name, std::string_view contents);

}  // namespace nnferry::fuzzing
