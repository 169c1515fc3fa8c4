#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "ir/node.h"

namespace nnferry::engine {

// Why a lowering does not take a node. Declining is an ordinary result: the next lowering is tried, and in
// the end the reference kernel. Many nodes are declined on their way to an optimized kernel, so the text is
// formatted only when a profile asks for it.
class Decline {
 public:
  // Without a reason; see `not_applicable`.
  Decline() = default;
  explicit Decline(std::function<std::string()> format) : format_(std::move(format)) {}
  // For an Error that was caught. It is either that of a malformed node, which the reference kernel raises
  // again, or a fault of the engine.
  static Decline from(const Error& error);

  bool has_reason() const { return format_ != nullptr; }
  bool is_error() const { return is_error_; }
  std::string reason() const { return format_(); }

 private:
  std::function<std::string()> format_;
  bool is_error_ = false;
};

using Declines = std::vector<Decline>;

// How the arguments of `decline` are printed.
std::string reason_text(DType type);
std::string reason_text(const Value* value);  // its name in quotes
std::string reason_text(const Ints& sizes);
std::string reason_text(std::string_view text);
std::string reason_text(int64_t number);

template <class>
using ReasonText = std::string;

// decline("{} is not supported", DType::kInt16). The arguments are copied, and `format` is a literal.
template <class... Args>
Decline decline(fmt::format_string<ReasonText<Args>...> format, Args... args) {
  return Decline([text = fmt::string_view(format).data(), args...] {
    return fmt::format(fmt::runtime(text), reason_text(args)...);
  });
}

// For a pattern that does not match, and for a shortcut that leaves the node to a more general rule.
inline Decline not_applicable() { return {}; }
inline Decline unsupported_type(DType type) { return decline("{} is not supported", type); }
inline Decline not_constant(const Value* input) { return decline("the input {} is not constant", input); }

// A result, or why there is none.
template <class T>
class [[nodiscard]] OrDecline {
 public:
  OrDecline(T value) : value_(std::move(value)) {}
  OrDecline(Decline why) : why_(std::move(why)) {}

  explicit operator bool() const { return value_.has_value(); }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  const Decline& why() const { return why_; }

 private:
  std::optional<T> value_;
  Decline why_;
};

// Why the node runs on its reference kernel: the distinct reasons of `declines`, or that no lowering applies.
std::string explain(const Node& node, std::span<const Decline> declines);

// Lines for the profile about the errors that the engine has worked around.
using Notes = std::vector<std::string>;

// Adds a note if `why` is an error. It is for a node that runs in another way, whose step shows no reason.
void note_if_error(const Node& node, const Decline& why, Notes& notes);

}  // namespace nnferry::engine
