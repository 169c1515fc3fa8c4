#include "base/tensors/datum.h"

#include <mutex>

#include "base/budget.h"
#include "base/error.h"

namespace nnferry {
namespace {

constexpr double kWorkOfAnItem = 16;  // to copy it

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr std::string_view kNames[] = {"nothing",  "tensor",        "sequence",    "map",
                                         "optional", "sparse tensor", "opaque value"};
  return kNames[static_cast<int>(kind)];
}

// Each sequence sees the first `length_` items, so the longest one may grow in place.
struct Datum::Items {
  std::mutex mutex;
  std::vector<Datum> list;
  MemoryCharge charge;
};

Datum::Datum(Tensor tensor) : kind_(Kind::kTensor), dtype_(tensor.dtype()), tensor_(std::move(tensor)) {}

Datum::Datum(Kind kind, DType dtype, std::vector<Datum> items)
    : kind_(kind), dtype_(dtype), length_(std::ssize(items)), items_(std::make_shared<Items>()) {
  items_->charge.add(static_cast<double>(items.size() * sizeof(Datum)));
  items_->list = std::move(items);
}

Datum Datum::sequence(DType dtype, std::vector<Datum> items) {
  return {Kind::kSequence, dtype, std::move(items)};
}

Datum Datum::map(Tensor keys, Tensor values) {
  require(keys.size() == values.size(), "a map has {} keys but {} values", keys.size(), values.size());
  const DType dtype = values.dtype();
  std::vector<Datum> items;
  items.reserve(2);
  items.emplace_back(std::move(keys));
  items.emplace_back(std::move(values));
  return {Kind::kMap, dtype, std::move(items)};
}

Datum Datum::maps(Tensor keys, Tensor rows) {
  require(rows.rank() == 2 && rows.dim(1) == keys.size(), "{} keys do not fit {}", keys.size(),
          rows.type_text());
  Datum maps(Kind::kSequence, rows.dtype(), {std::move(keys)});
  maps.length_ = rows.dim(0);
  maps.tensor_ = std::move(rows);
  return maps;
}

Datum Datum::optional(Datum content) {
  const DType dtype = content.dtype();
  return {Kind::kOptional, dtype, {std::move(content)}};
}

Datum Datum::empty_optional() { return {Kind::kOptional, DType::kUnknown, {}}; }

void Datum::require_kind(Kind expected) const {
  if (kind_ != expected) fail("expected a {}, found {}", name_of(expected), type_text());
}

const Tensor& Datum::tensor() const {
  require_kind(Kind::kTensor);
  return *tensor_;
}

int64_t Datum::length() const {
  if (kind_ != Kind::kOptional) require_kind(Kind::kSequence);
  return length_;
}

Datum Datum::stored(int64_t position) const {
  const std::lock_guard lock(items_->mutex);
  return items_->list[position];
}

Datum Datum::item(int64_t position) const {
  if (position < 0 || position >= length()) fail("{} has no item {}", type_text(), position);
  if (!has_keys()) return stored(position);
  const auto rows = std::make_shared<const Tensor>(*tensor_);
  const size_t row_bytes = rows->bytes().size() / length_;
  const Bytes row = {rows, rows->bytes().substr(position * row_bytes, row_bytes)};
  return map(keys(), Tensor::from_bytes(dtype_, {rows->dim(1)}, row));
}

std::vector<Datum> Datum::items() const {
  const int64_t count = length();
  spend_work(static_cast<double>(count) * kWorkOfAnItem);
  if (has_keys()) {
    std::vector<Datum> maps(affordable<Datum>(count));
    for (int64_t row = 0; row < count; ++row) maps[row] = item(row);
    return maps;
  }
  const std::lock_guard lock(items_->mutex);
  return {items_->list.begin(), items_->list.begin() + count};
}

Datum Datum::appended(Datum item) const {
  require_kind(Kind::kSequence);
  if (has_keys()) return sequence(dtype_, items()).appended(std::move(item));
  Datum longer = *this;
  const std::lock_guard lock(items_->mutex);
  if (std::ssize(items_->list) != length_) {
    spend_work(static_cast<double>(length_) * kWorkOfAnItem);
    longer = sequence(dtype_, {items_->list.begin(), items_->list.begin() + length_});
  }
  longer.dtype_ = item.dtype();
  longer.items_->charge.add(2 * sizeof(Datum));  // a growing vector may reserve twice its size
  longer.items_->list.push_back(std::move(item));
  ++longer.length_;
  return longer;
}

Tensor Datum::keys() const {
  if (!has_keys()) require_kind(Kind::kMap);
  return stored(0).tensor();
}

Tensor Datum::values() const {
  if (!has_keys()) require_kind(Kind::kMap);
  return tensor_ ? *tensor_ : stored(1).tensor();
}

std::string Datum::type_text() const {
  switch (kind_) {
    case Kind::kTensor:
      return tensor_->type_text();
    case Kind::kSequence:
      return fmt::format("sequence of {}", length_);
    case Kind::kOptional:
      return length_ == 0 ? "empty optional" : "optional " + stored(0).type_text();
    default:
      return std::string(name_of(kind_));
  }
}

const Datum* find_named(const Feeds& feeds, std::string_view name) {
  for (const NamedDatum& feed : feeds) {
    if (feed.name == name) return &feed.datum;
  }
  return nullptr;
}

}  // namespace nnferry
