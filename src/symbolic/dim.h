#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nnferry {

struct Polynomial;

// The result of comparing symbolic sizes: true or false for all values of the symbols, or not proved either
// way.
enum class Truth : uint8_t { kNo, kYes, kMaybe };

// An integer as an expression: a polynomial over symbols, floor divisions, minima, maxima and broadcasts.
// It is kept in a canonical form, so equal forms are equal values. An expression that overflows or grows past
// a fixed complexity becomes a fresh unknown.
class Dim {
 public:
  Dim(int64_t value = 0) : constant_(value) {}

  // A size that the model names. Sizes lie in [0, 2^48].
  static Dim symbol(std::string name);
  // Each call gives an unnamed symbol that equals only itself: a size, or any 64-bit integer.
  static Dim unknown();
  static Dim unknown_integer();

  bool is_constant() const { return polynomial_ == nullptr; }
  std::optional<int64_t> constant() const {
    return is_constant() ? std::optional<int64_t>(constant_) : std::nullopt;
  }
  // Whether an unnamed symbol occurs, so that the expression cannot be written in the model's own terms.
  bool has_unknown() const;
  // The name, if this is a lone named symbol.
  std::optional<std::string> symbol_name() const;
  // The names that occur, each once.
  std::vector<std::string> symbols() const;

  // Replaces the named symbols for which `value_of` has an answer.
  Dim substitute(const std::function<std::optional<Dim>(const std::string&)>& value_of) const;

  // In Python's syntax: "N*3", "(H+1)//2". An unnamed symbol is "?".
  std::string text() const;

  // Whether the forms are the same. False does not mean that the values differ: see `equal`.
  friend bool operator==(const Dim& a, const Dim& b);

 private:
  friend struct Polynomial;
  int64_t constant_ = 0;
  std::shared_ptr<const Polynomial> polynomial_;
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
inline Dim& operator+=(Dim& a, const Dim& b) { return a = a + b; }
inline Dim& operator*=(Dim& a, const Dim& b) { return a = a * b; }

// These fail on a divisor that is the constant zero, and otherwise take it not to be zero.
Dim floor_div(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& b);
Dim floor_mod(const Dim& a, const Dim& b);

Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);

// The size of two broadcast axes. Fails if they cannot fit.
Dim broadcast(const Dim& a, const Dim& b);

Truth equal(const Dim& a, const Dim& b);
Truth less_equal(const Dim& a, const Dim& b);
Truth less(const Dim& a, const Dim& b);

}  // namespace nnferry
