#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/tensors/tensor.h"

namespace nnferry {

enum class Kind : uint8_t { kUnknown, kTensor, kSequence, kMap, kOptional, kSparseTensor, kOpaque };

std::string_view name_of(Kind kind);

// What flows along an edge at run time: a tensor, a sequence, a map or an optional. Immutable and cheap to
// copy. An accessor fails on the wrong kind.
class Datum {
 public:
  Datum() = default;  // an omitted input or output
  Datum(Tensor tensor);

  // `dtype` is the element type of the items. It is passed because the sequence may be empty.
  static Datum sequence(DType dtype, std::vector<Datum> items);
  static Datum map(Tensor keys, Tensor values);
  // A sequence with a map for each row of `rows`, as ZipMap gives. A map is made only when it is asked for.
  static Datum maps(Tensor keys, Tensor rows);
  static Datum optional(Datum content);
  static Datum empty_optional();

  Kind kind() const { return kind_; }
  bool omitted() const { return kind_ == Kind::kUnknown; }
  DType dtype() const { return dtype_; }

  const Tensor& tensor() const;

  // For sequences and optionals. An optional acts as a sequence of at most one item.
  int64_t length() const;
  Datum item(int64_t position) const;
  std::vector<Datum> items() const;
  // Amortized constant time: the new sequence shares its items with this one.
  Datum appended(Datum item) const;

  // For a map. If it came from `maps`, also for the sequence, whose values then have a row for each map.
  bool has_keys() const { return kind_ == Kind::kMap || (kind_ == Kind::kSequence && tensor_); }
  Tensor keys() const;
  Tensor values() const;

  // "float[2,3]", "sequence of 3"
  std::string type_text() const;

 private:
  struct Items;
  Datum(Kind kind, DType dtype, std::vector<Datum> items);
  void require_kind(Kind expected) const;
  Datum stored(int64_t position) const;

  Kind kind_ = Kind::kUnknown;
  DType dtype_ = DType::kUnknown;
  int64_t length_ = 0;
  std::optional<Tensor> tensor_;
  std::shared_ptr<Items> items_;
};

struct NamedDatum {
  std::string name;
  Datum datum;
};

// The inputs of a run, or its outputs, by name.
using Feeds = std::vector<NamedDatum>;

// Null if absent.
const Datum* find_named(const Feeds& feeds, std::string_view name);

}  // namespace nnferry
