#include "engine/bind/growth.h"

#include <algorithm>
#include <bit>

#include "runtime/steps/attention/attend.h"

namespace nnferry::engine {
namespace {

// A stage serves lengths up to this, or from one power of two to the next.
constexpr int64_t kLeastCapacity = 256;
constexpr int64_t kLongestLength = 1 << 29;
// Shorter axes are empty or broadcast.
constexpr int64_t kShortestLength = 2;

// A guard for the tensor as it is now, which names the one length in which it differs from the earlier input.
std::optional<Stage::Input> guard_after(const Stage::Input& earlier, const Tensor& now) {
  if (now.dtype() != earlier.dtype || now.shape().size() != earlier.shape.size()) return std::nullopt;
  Stage::Input guard = earlier;
  for (int64_t axis = 0; axis < now.rank(); ++axis) {
    if (now.dim(axis) == earlier.shape[axis]) continue;
    if (guard.growing_axis || guard.contents) return std::nullopt;
    guard.growing_axis = axis;
  }
  if (!guard.contents || identical(*guard.contents, now)) return guard;
  if (now.size() != 1 || (now.dtype() != DType::kInt32 && now.dtype() != DType::kInt64)) return std::nullopt;
  guard.holds_length = true;
  return guard;
}

bool has_attention(const Stage& stage) {
  return std::ranges::any_of(stage.plan.steps,
                             [](const runtime::Step& step) { return step.kernel.is<runtime::Attend>(); });
}

}  // namespace

std::optional<Stage::Growth> growth_since(const Stage& earlier, const Program& program, Registers values) {
  if (earlier.growth || earlier.end != program.operations.size()) return std::nullopt;
  Stage::Growth growth;
  std::optional<int64_t> change;
  int64_t shortest = kLongestLength;
  int64_t longest = 0;
  for (const Stage::Input& input : earlier.inputs) {
    const Datum& datum = *values[input.index];
    if (datum.kind() != Kind::kTensor) return std::nullopt;
    std::optional<Stage::Input> guard = guard_after(input, datum.tensor());
    if (!guard) return std::nullopt;
    if (guard->grows()) {
      const int64_t length = guard->length_of(datum.tensor());
      if (length < kShortestLength || length > kLongestLength || guard->length() < 0) return std::nullopt;
      if (change && *change != length - guard->length()) return std::nullopt;
      change = length - guard->length();
      shortest = std::min(shortest, length);
      longest = std::max(longest, length);
    }
    growth.guards.push_back(std::move(*guard));
  }
  if (!change || !has_attention(earlier)) return std::nullopt;

  const int64_t capacity = std::max<int64_t>(kLeastCapacity, std::bit_ceil<uint64_t>(longest));
  const int64_t spare_rows = capacity - longest;
  growth.most_spare_rows = spare_rows + shortest - kShortestLength;
  if (capacity > kLeastCapacity) growth.most_spare_rows = std::min(growth.most_spare_rows, capacity / 2 - 1);
  if (growth.most_spare_rows == 0) return std::nullopt;
  for (Stage::Input& guard : growth.guards) {
    if (!guard.grows()) continue;
    const int64_t length = guard.length() + *change + spare_rows;
    if (guard.growing_axis) {
      guard.shape[*guard.growing_axis] = length;
    } else {
      guard.contents = Tensor::scalar(length).cast(guard.dtype).reshaped(guard.shape);
    }
  }
  return growth;
}

}  // namespace nnferry::engine
