#include "analysis/data_rules.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/error.h"
#include "symbolic/shape.h"

namespace nnferry {
namespace {

// ONNX numbers element types in the order of their introduction. Each row is the first type of an IR version.
constexpr std::pair<DType, int64_t> kFirstTypeOfIrVersion[] = {
    {DType::kFloat6E2M3, 14}, {DType::kUint2, 13},       {DType::kFloat8E8M0, 12}, {DType::kFloat4E2M1, 11},
    {DType::kUint4, 10},      {DType::kFloat8E4M3FN, 9}, {DType::kBfloat16, 4},
};

}  // namespace

std::string version_violation(DType type, int64_t ir_version) {
  for (const auto& [first, needed] : kFirstTypeOfIrVersion) {
    if (type >= first && ir_version < needed)
      return fmt::format("{} needs IR version {}, and the model states {}", name_of(type), needed,
                         ir_version);
  }
  return "";
}

std::string version_violation(const Type& type, int64_t ir_version) {
  return type.inner ? version_violation(*type.inner, ir_version) : version_violation(type.dtype, ir_version);
}

std::string sparse_violation(const SparseTensor& sparse) {
  const Tensor& values = sparse.values.tensor;
  const Tensor& indices = sparse.indices.tensor;
  const int64_t count = values.size();
  if (values.shape().size() != 1) return "its values must be a vector, not " + values.type_text();
  if (sparse.shape.empty() || std::ranges::min(sparse.shape) <= 0)
    return "a sparse tensor needs at least one axis, and positive sizes";
  if (count == 0 && indices.size() == 0) return "";
  const bool flat = indices.shape() == Ints{count};
  if (indices.dtype() != DType::kInt64 || (!flat && indices.shape() != Ints{count, std::ssize(sparse.shape)}))
    return fmt::format("its indices are {}, but must be int64[{}] or int64[{},{}]", indices.type_text(),
                       count, count, sparse.shape.size());

  const Ints limits =
      flat ? Ints{product(shape_of(sparse.shape)).constant().value_or(INT64_MAX)} : sparse.shape;
  const Ints all = indices.ints();
  std::span<const int64_t> previous;
  for (int64_t i = 0; i < count; ++i) {
    const std::span<const int64_t> index = std::span(all).subspan(i * limits.size(), limits.size());
    if (!std::ranges::equal(index, limits, [](int64_t at, int64_t limit) { return at >= 0 && at < limit; }))
      return fmt::format("index {} lies outside its shape", i);
    if (!std::ranges::lexicographical_compare(previous, index))
      return fmt::format("its indices must ascend, and index {} does not", i);
    previous = index;
  }
  return "";
}

}  // namespace nnferry
