#pragma once

// The fields of a struct, without a list of them that a new field could be missing from.

#include <cstddef>
#include <tuple>
#include <type_traits>

namespace nnferry::compiler {

struct AnyField {
  // The qualifiers make a converting constructor, such as std::optional's, the better choice.
  template <class T>
  operator T() const&&;  // NOLINT(google-explicit-constructor)
};

template <class Struct, class... Fields>
constexpr size_t field_count() {
  if constexpr (requires { Struct{Fields()..., AnyField()}; }) {
    return field_count<Struct, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

#define NNFERRY_FIELDS(count, ...)                  \
  if constexpr (field_count<Struct>() == (count)) { \
    const auto& [__VA_ARGS__] = object;             \
    return std::tie(__VA_ARGS__);                   \
  }

// A tuple of references. A class with a base or with private fields lists them itself, in `fields`.
template <class Struct>
auto fields_of(const Struct& object) {
  if constexpr (requires { object.fields(); }) {
    return object.fields();
  } else {
    NNFERRY_FIELDS(1, a)
    NNFERRY_FIELDS(2, a, b)
    NNFERRY_FIELDS(3, a, b, c)
    NNFERRY_FIELDS(4, a, b, c, d)
    NNFERRY_FIELDS(5, a, b, c, d, e)
    NNFERRY_FIELDS(6, a, b, c, d, e, f)
    NNFERRY_FIELDS(7, a, b, c, d, e, f, g)
    NNFERRY_FIELDS(8, a, b, c, d, e, f, g, h)
    NNFERRY_FIELDS(9, a, b, c, d, e, f, g, h, i)
    NNFERRY_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
    NNFERRY_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
    NNFERRY_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
    NNFERRY_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
    NNFERRY_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  }
}

#undef NNFERRY_FIELDS

}  // namespace nnferry::compiler
