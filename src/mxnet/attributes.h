#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensors/dtype.h"
#include "base/tensors/sizes.h"
#include "mxnet/files/symbol.h"

namespace nnferry::mxnet {

// Reads a node's attributes in every spelling that MXNet accepts, and remembers which were read. An attribute
// without a fallback is required. "None" is the same as absent.
class AttributeReader {
 public:
  explicit AttributeReader(const SymbolNode& node) : node_(node) {}

  const SymbolNode& node() const { return node_; }

  std::optional<std::string_view> text(std::string_view name);
  bool has(std::string_view name) { return text(name).has_value(); }
  bool flag(std::string_view name, bool fallback = false);
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = std::nullopt);
  int64_t positive(std::string_view name, std::optional<int64_t> fallback = std::nullopt);
  double real(std::string_view name, std::optional<double> fallback = std::nullopt);
  // Empty if absent.
  Ints tuple(std::string_view name);
  // `count` integers of at least `least`; all `fallback` if the tuple is absent or empty.
  Ints tuple(std::string_view name, int64_t count, int64_t least, std::optional<int64_t> fallback);
  // Empty if absent. An entry may be "None".
  std::vector<std::optional<int64_t>> sparse_tuple(std::string_view name);
  std::vector<double> reals(std::string_view name, std::vector<double> fallback = {});
  // Refuses a value that is not in `translated`.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> translated,
                          std::optional<std::string_view> fallback = std::nullopt);
  std::optional<DType> dtype(std::string_view name);

  // For attributes that have no effect on inference.
  void ignore(std::initializer_list<std::string_view> names);
  // Refuses the node if it has an attribute that was neither read nor ignored.
  void require_all_read() const;

 private:
  const SymbolNode& node_;
  std::set<std::string, std::less<>> read_;
};

}  // namespace nnferry::mxnet
