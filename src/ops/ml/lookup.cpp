#include "ops/ml/lookup.h"

#include <bit>
#include <cmath>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/text.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

template <class Key, class List>
Ints hashed_positions(const List& keys, const List& wanted) {
  std::unordered_map<Key, int64_t> table;
  for (size_t position = 0; position < keys.size(); ++position) table[keys[position]] = position;
  Ints positions;
  for (const auto& element : wanted) {
    const auto entry = table.find(element);
    positions.push_back(entry != table.end() ? entry->second : std::ssize(keys));
  }
  return positions;
}

// Hash keys that are equal exactly where the numbers are equal. All NaNs get the same key.
Ints hash_keys_of(const Tensor& numbers) {
  if (!is_float(numbers.dtype())) return numbers.ints();
  Ints hash_keys;
  for (const double value : numbers.as<double>()) {
    hash_keys.push_back(std::isnan(value) ? -1 : std::bit_cast<int64_t>(value == 0 ? 0.0 : value));
  }
  return hash_keys;
}

}  // namespace

Tensor one_list_of(const Operands& op, std::initializer_list<std::string_view> names) {
  std::vector<Tensor> stated;
  for (const std::string_view name : names) {
    const std::optional<Tensor> list = op.tensor(name);
    if (list && list->size() > 0) stated.push_back(list->reshaped({list->size()}));
  }
  if (stated.size() != 1) {
    fail("exactly one of {} must have values", join(std::vector<std::string>(names.begin(), names.end())));
  }
  return stated.front();
}

Ints positions_among(const Tensor& keys, const Tensor& wanted) {
  const bool strings = keys.dtype() == DType::kString;
  require(strings == (wanted.dtype() == DType::kString), "{} cannot be looked up among keys of type {}",
          name_of(wanted.dtype()), name_of(keys.dtype()));
  if (strings) return hashed_positions<std::string_view>(keys.strings(), wanted.strings());
  return hashed_positions<int64_t>(hash_keys_of(keys), hash_keys_of(wanted.cast(keys.dtype())));
}

Tensor look_up(const Tensor& wanted, const Tensor& keys, const Tensor& values, const Tensor& otherwise) {
  require(keys.size() == values.size(), "there are {} for {}", counted(values.size(), "value"),
          counted(keys.size(), "key"));
  const Tensor choices[] = {values, otherwise.cast(values.dtype()).reshaped({1})};
  return take(concatenate(choices, 0), wanted.shape(), positions_among(keys, wanted));
}

}  // namespace nnferry
