#pragma once

// A value with arithmetic operators, so that a rewrite reads like its formula. It needs a builder of opset 18
// or later. Each operation adds a node, unless it is a no-op or its result is a small constant.

#include <concepts>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "rewrite/builder.h"

namespace nnferry {

struct Size;

// Each operation adds a node, unless it has nothing to do or its result is a small constant.
class Term {
 public:
  Term(Builder& builder, Value* value) : builder_(&builder), value_(value) {}

  operator Value*() const { return value_; }
  Builder& builder() const { return *builder_; }
  const Fact& fact() const { return value_->fact; }

  // These throw an "unsupported" error if inference has not determined the answer.
  DType dtype() const { return Builder::dtype(value_); }
  const Shape& shape() const { return Builder::shape(value_); }
  int64_t rank() const { return Builder::rank(value_); }
  Dim dim(int64_t axis) const { return Builder::dim(value_, axis); }
  int64_t fixed_size(int64_t axis) const;

  // The operator, with this as its first input.
  Term apply(const std::string& op_type, const Values& others = {}, Attributes attributes = {}) const;

  // A scalar of this term's element type.
  Term like(double number) const;

  // Sizes at run time, as int64 vectors: of one axis, and of those from `first` up to but not `last`.
  Term size(int64_t axis) const;
  Term sizes(int64_t first, int64_t last) const;
  Term sizes() const { return apply("Shape"); }

  Term cast(DType to) const;
  Term reshape(const std::vector<Size>& sizes) const;  // 0 keeps a size, and -1 takes the rest
  Term transpose(const Ints& order) const;
  Term unsqueeze(const Ints& axes) const;
  Term squeeze(const Ints& axes) const;
  Term slice(int64_t axis, const Size& start, const Size& end, int64_t step = 1) const;
  Term gather(int64_t axis, Value* indices) const;
  // Over no axes, it changes nothing.
  Term reduce(const std::string& op_type, const Ints& axes, bool keep_axes = true) const;

 private:
  Builder* builder_;
  Value* value_;
};

// A part of a list of sizes: a number, or an int64 vector.
struct Size {
  Size(int64_t number) : number(number) {}
  Size(Term vector) : vector(vector) {}

  int64_t number = 0;
  std::optional<Term> vector;
};

Term size_list(Builder& builder, const std::vector<Size>& parts);
Term concat(const std::vector<Term>& parts, int64_t axis);

// Two terms, or a term and a number that takes its element type.
template <class A, class B>
concept TermPair = (std::same_as<A, Term> && (std::same_as<B, Term> || std::is_arithmetic_v<B>)) ||
                   (std::is_arithmetic_v<A> && std::same_as<B, Term>);

inline Term binary(const std::string& op_type, Term a, Term b) { return a.apply(op_type, {b}); }
inline Term binary(const std::string& op_type, Term a, double b) { return binary(op_type, a, a.like(b)); }
inline Term binary(const std::string& op_type, double a, Term b) { return binary(op_type, b.like(a), b); }

// clang-format off
template <class A, class B> requires TermPair<A, B> Term operator+(A a, B b) { return binary("Add", a, b); }
template <class A, class B> requires TermPair<A, B> Term operator-(A a, B b) { return binary("Sub", a, b); }
template <class A, class B> requires TermPair<A, B> Term operator*(A a, B b) { return binary("Mul", a, b); }
template <class A, class B> requires TermPair<A, B> Term operator/(A a, B b) { return binary("Div", a, b); }
template <class A, class B> requires TermPair<A, B> Term operator>(A a, B b) { return binary("Greater", a, b); }
template <class A, class B> requires TermPair<A, B> Term equals(A a, B b) { return binary("Equal", a, b); }
// clang-format on

// No template: Clang 14 would try it on the pointers that std::ranges::less compares, and stop.
inline Term operator<(Term a, Term b) { return binary("Less", a, b); }
inline Term operator<(Term a, double b) { return binary("Less", a, b); }
inline Term operator<(double a, Term b) { return binary("Less", a, b); }

inline Term operator-(Term x) { return x.apply("Neg"); }
inline Term where(Term condition, Term then, Term otherwise) {
  return condition.apply("Where", {then, otherwise});
}

}  // namespace nnferry
