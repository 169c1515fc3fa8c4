#include "ops/control/merge_facts.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/error.h"

namespace nnferry {
namespace {

std::shared_ptr<const Fact> shared(Fact fact) { return std::make_shared<const Fact>(std::move(fact)); }

Dim with_new_unknowns(const Dim& size) { return size.has_unknown() ? Dim::unknown() : size; }

// Computes a fact that holds for both of two values, and records whether that is weaker than the first fact.
class FactMerger {
 public:
  explicit FactMerger(const UnknownsMarker* marker) : marker_(marker) {}

  Fact merge(const Fact& a, const Fact& b) {
    if (a.kind == Kind::kUnknown && marker_ != nullptr) return a;
    // ONNX requires both values to have the same type, so knowing one of them is enough.
    if (a.kind == Kind::kUnknown) return type_only(b);
    if (b.kind == Kind::kUnknown) return merge(a, type_only(a));
    if (a.kind != b.kind) return weaken(Fact{});
    if (a.dtype != b.dtype && a.dtype != DType::kUnknown && b.dtype != DType::kUnknown) {
      fail("a value is {} in one case and {} in another, but must have one type", a.text(), b.text());
    }
    Fact result = {.kind = a.kind, .dtype = a.dtype != DType::kUnknown ? a.dtype : b.dtype};
    result.key_dtype = a.key_dtype;
    result.shape = merge_shapes(a.shape, b.shape);
    merge_contents(a, b, result);
    merge_length(a, b, result);
    merge_items(a, b, result);
    return result;
  }

  bool weakened() const { return weakened_; }

 private:
  template <class T>
  T weaken(T weaker) {
    weakened_ = true;
    return weaker;
  }

  bool covers(const Dim& a, const Dim& b) const {
    if (in_common_item_ && a.has_unknown()) return true;
    return a == b || (marker_ != nullptr && marker_->has_newer_unknown(a));
  }

  Dim merge_sizes(const Dim& a, const Dim& b) { return covers(a, b) ? a : weaken(Dim::unknown()); }

  std::optional<Shape> merge_shapes(const std::optional<Shape>& a, const std::optional<Shape>& b) {
    if (!a) return std::nullopt;
    if (!b || a->size() != b->size()) return weaken(std::nullopt);
    Shape shape;
    for (size_t axis = 0; axis < a->size(); ++axis) shape.push_back(merge_sizes((*a)[axis], (*b)[axis]));
    return shape;
  }

  void merge_contents(const Fact& a, const Fact& b, Fact& result) {
    if (!a.constant && !a.symbolic) return;
    if (a.constant && b.constant && identical(*a.constant, *b.constant)) {
      result.constant = a.constant;
      return;
    }
    std::optional<std::vector<Dim>> elements = a.elements();
    const std::optional<std::vector<Dim>> others = b.elements();
    if (!elements || !others || !result.sizes()) {
      weakened_ = true;
      return;
    }
    for (size_t i = 0; i < elements->size(); ++i) {
      if (!covers((*elements)[i], (*others)[i])) (*elements)[i] = weaken(Dim::unknown_integer());
    }
    result = Fact::tracked(result.dtype, *result.sizes(), std::move(*elements));
  }

  void merge_length(const Fact& a, const Fact& b, Fact& result) {
    if (!a.length) return;
    if (a.kind == Kind::kSequence) {
      result.length = merge_sizes(*a.length, length_of(b));
    } else {
      result.length = a.length == b.length ? a.length : weaken(std::nullopt);
    }
  }

  void merge_items(const Fact& a, const Fact& b, Fact& result) {
    if (!a.item) return;
    // An empty container has no items, so it does not weaken the item fact of the other side.
    if (b.length == Dim(0)) {
      result.item = a.item;
    } else if (a.length == Dim(0) && b.item && b.item->kind != Kind::kUnknown) {
      result.item = shared(nnferry::with_new_unknowns(*b.item));
    } else {
      const bool outer = std::exchange(in_common_item_, in_common_item_ || a.kind == Kind::kSequence);
      result.item = shared(merge(*a.item, b.item ? *b.item : Fact{}));
      in_common_item_ = outer;
    }

    if (!a.items) return;
    if (!b.items || a.items->size() != b.items->size()) {
      weakened_ = true;
      return;
    }
    std::vector<Fact> items;
    for (size_t i = 0; i < a.items->size(); ++i) items.push_back(merge((*a.items)[i], (*b.items)[i]));
    result.items = std::make_shared<const std::vector<Fact>>(std::move(items));
  }

  const UnknownsMarker* marker_;
  bool in_common_item_ = false;
  bool weakened_ = false;
};

}  // namespace

Fact merge(const Fact& a, const Fact& b) { return FactMerger(nullptr).merge(a, b); }

bool contradicts(const Fact& declared, const Fact& inferred) {
  if (declared.kind == Kind::kUnknown || inferred.kind == Kind::kUnknown) return false;
  if (declared.kind != inferred.kind) return declared.kind != Kind::kSparseTensor;
  const bool types_known = declared.dtype != DType::kUnknown && inferred.dtype != DType::kUnknown;
  if (types_known && declared.dtype != inferred.dtype) return true;
  if (declared.item && inferred.item) return contradicts(*declared.item, *inferred.item);
  if (!declared.shape || !inferred.shape) return false;
  const auto may_be_equal = [](const Dim& a, const Dim& b) {
    return !a.is_constant() || !b.is_constant() || a == b;
  };
  return !std::ranges::equal(*declared.shape, *inferred.shape, may_be_equal);
}

bool widen(Fact& state, const Fact& next, const UnknownsMarker& marker) {
  FactMerger merger(&marker);
  state = merger.merge(state, next);
  return merger.weakened();
}

Fact type_only(const Fact& fact) {
  Fact type = {.kind = fact.kind, .dtype = fact.dtype, .key_dtype = fact.key_dtype};
  if (fact.item) type.item = shared(type_only(*fact.item));
  return type;
}

Fact with_new_unknowns(const Fact& fact) {
  Fact result = {.kind = fact.kind, .dtype = fact.dtype, .key_dtype = fact.key_dtype, .shape = fact.shape};
  if (result.shape) {
    for (Dim& size : *result.shape) size = with_new_unknowns(size);
  }
  if (fact.length) result.length = with_new_unknowns(*fact.length);
  if (fact.item) result.item = shared(with_new_unknowns(*fact.item));
  return result;
}

Fact sequence_of(const Fact& common_item, std::optional<Dim> length) {
  Fact sequence = {.kind = Kind::kSequence, .dtype = common_item.dtype};
  sequence.length = std::move(length);
  sequence.item = shared(with_new_unknowns(common_item));
  return sequence;
}

Fact sequence_of(DType dtype, std::vector<Fact> items) {
  Fact common = items.empty() ? Fact::tensor(dtype) : Fact::tensor(dtype, items.front().shape);
  for (const Fact& item : items) common = merge(common, item);
  Fact sequence = sequence_of(common, std::ssize(items));
  if (std::ssize(items) <= kMaxTrackedItems) {
    sequence.items = std::make_shared<const std::vector<Fact>>(std::move(items));
  }
  return sequence;
}

Fact any_item(const Fact& sequence) {
  const bool described = sequence.item && sequence.item->kind != Kind::kUnknown;
  return described ? with_new_unknowns(*sequence.item) : Fact::tensor(sequence.dtype);
}

Dim length_of(const Fact& sequence) { return sequence.length ? *sequence.length : Dim::unknown(); }

Fact optional_of(const Fact& content, bool present) {
  Fact optional = {.kind = Kind::kOptional, .dtype = content.dtype};
  optional.length = present ? 1 : 0;
  optional.item = shared(content);
  return optional;
}

}  // namespace nnferry
