#pragma once

#include <memory>
#include <string_view>
#include <utility>

namespace nnferry {

// Immutable bytes that keep their owner alive: a mapped file, a vector, a string.
struct Bytes {
  std::shared_ptr<const void> owner;
  std::string_view view;

  // Takes over a vector or a string.
  template <class Container>
  static Bytes adopt(Container contents) {
    auto held = std::make_shared<const Container>(std::move(contents));
    const size_t size = held->size() * sizeof(typename Container::value_type);
    return {held, {reinterpret_cast<const char*>(held->data()), size}};
  }

  // `part` must lie inside `view`.
  Bytes sharing(std::string_view part) const { return {owner, part}; }
};

}  // namespace nnferry
