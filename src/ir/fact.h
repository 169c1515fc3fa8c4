#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/tensors/datum.h"
#include "ir/type.h"
#include "symbolic/shape.h"

namespace nnferry {

// Integer and bool tensors up to this size may have their elements tracked as expressions.
inline constexpr int64_t kMaxTrackedElements = 256;

// What inference knows about a value: it holds in every run that succeeds. A default Fact knows nothing.
struct Fact {
  Kind kind = Kind::kUnknown;
  DType dtype = DType::kUnknown;  // of the tensor, or of the tensors or map values inside a container
  DType key_dtype = DType::kUnknown;

  // Tensors.
  std::optional<Shape> shape;                // absent: the rank is unknown
  std::optional<Tensor> constant;            // the whole value
  std::optional<std::vector<Dim>> symbolic;  // the elements, row-major, where not all are constant

  // Sequences and optionals.
  std::optional<Dim> length;         // 0 or 1 for an optional
  std::shared_ptr<const Fact> item;  // holds for every item; its unknown sizes may differ among them
  std::shared_ptr<const std::vector<Fact>> items;  // each item, where the length is a constant

  static Fact tensor(DType dtype, std::optional<Shape> shape = std::nullopt);
  static Fact of(const Tensor& constant);
  // For a container: its type and length, found in constant time.
  static Fact of(const Datum& datum);
  // A small integer or bool tensor; a constant if all its elements are.
  static Fact tracked(DType dtype, const Ints& sizes, std::vector<Dim> elements);
  // Trusts a declared type. Each negative size and each placeholder name, such as "?", becomes a fresh
  // unknown.
  static Fact declared(const Type& type);

  std::optional<int64_t> rank() const;
  std::optional<Ints> sizes() const;  // if the shape is all constants
  // The elements of a small integer or bool tensor, constant or symbolic.
  std::optional<std::vector<Dim>> elements() const;
  // The same type and shape, claiming nothing of the contents.
  Fact without_contents() const;

  // As in TypeSet: "tensor", "seq.map.int64". Empty where it is unknown.
  std::string container() const;
  // The type to declare in a file. A size that involves an unnamed symbol is left open.
  Type type() const;
  std::string text() const { return to_string(type()); }
};

}  // namespace nnferry
