#pragma once

// What steps need of the program around them. session_host.cpp supplies it for sessions, and standalone/ for
// compiled models, which have no C++ library. ThreadPool's constructor and its `run` are defined there too.

#include <array>
#include <cstdint>

namespace nnferry::runtime {

struct Memory;

namespace host {

const void* lazy_address(const Memory& memory, int64_t index);
// True for the first caller only.
bool note_lazy_use(const Memory& memory, int64_t index);
// The model's own weights, which will not be read again.
void release_weights(const char* first, int64_t bytes);

uint64_t random_seed();

// May leave the step, as `fail` does.
void poll_interrupt();

using Numbers = std::array<int64_t, 4>;
// Ends the run. Each {} in `format` stands for the next number.
[[noreturn]] void fail(const Memory& memory, const char* format, const Numbers& numbers);

}  // namespace host
}  // namespace nnferry::runtime
