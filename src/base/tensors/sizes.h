#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace nnferry {

// Sizes, strides, axes and other short lists of integers.
using Ints = std::vector<int64_t>;

inline constexpr int kMaxRank = 64;

// These fail where the result does not fit.
int64_t checked_add(int64_t a, int64_t b);
int64_t checked_multiply(int64_t a, int64_t b);

int64_t floor_div(int64_t a, int64_t b);
int64_t ceil_div(int64_t a, int64_t b);

// Fails on a negative size or an overflow.
int64_t element_count(std::span<const int64_t> sizes);
// The element count of the axes from `first` up to but not `last`.
int64_t element_count(std::span<const int64_t> sizes, int64_t first, int64_t last);

Ints row_major_strides(std::span<const int64_t> sizes);
Ints iota(int64_t count, int64_t first = 0);

// An axis in [0, rank), from one that may count from the end. Fails outside [-rank, rank).
int64_t normalize_axis(int64_t axis, int64_t rank);
// As above, keeping the order. Fails on a repeated axis.
Ints normalize_axes(std::span<const int64_t> axes, int64_t rank);

// Steps `index` to the next position in row-major order; false after the last.
bool next_index(std::span<int64_t> index, std::span<const int64_t> sizes);

std::string to_string(std::span<const int64_t> values);  // "[1,3,224]"

}  // namespace nnferry
