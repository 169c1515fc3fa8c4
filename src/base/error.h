#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace nnferry {

// The values are the program's exit statuses.
enum class ErrorKind { kCheckFailed = 1, kBadInput = 2, kUnsupported = 3 };

// Where a problem lies. A string converts to a place that is not a node, such as a file.
struct Place {
  Place(std::string text = {}, std::string node = {}, std::string op = {});
  Place(const char* text) : Place(std::string(text)) {}

  std::string text;  // "node 'head/sum' (ReduceSum-13)", a file name, or empty
  std::string node;  // "head/sum"
  std::string op;    // "ReduceSum"
};

enum class Code : uint8_t;    // base/codes.h
enum class Option : uint8_t;  // base/options.h

struct Setting {
  Option option;
  std::string value;  // as on the command line; empty where the user must choose
};

// What the user can do about a problem. A string converts to a remedy that names no option. Use `advise` for
// one that does.
struct Remedy {
  Remedy(std::string text = {}, std::vector<Setting> settings = {});
  Remedy(const char* text) : Remedy(std::string(text)) {}

  std::string text;  // or empty
  std::vector<Setting> settings;
};

struct Problem {
  Place where;
  std::string what;  // what was found
  Remedy remedy;
  Code code = {};
  std::string_view pattern;  // the format string of `what`, if it has one; similar problems share it

  std::string text() const;
  Problem at(Place place) const;
  Problem after(std::string_view prefix) const;  // a copy with `prefix` in front of `what`
};

class Error : public std::exception {
 public:
  // A problem without a code gets that of the kind.
  Error(ErrorKind kind, std::vector<Problem> problems);
  Error(ErrorKind kind, std::string what, Remedy remedy = {}, Code code = {});

  ErrorKind kind() const { return kind_; }
  const std::vector<Problem>& problems() const { return problems_; }
  const char* what() const noexcept override { return text_.c_str(); }

  // The same error with `where` on each problem that has no place yet, so the innermost place wins.
  Error at(const Place& where) const;

 private:
  ErrorKind kind_;
  std::vector<Problem> problems_;
  std::string text_;
};

[[noreturn]] void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args args);

// The input is wrong. What follows the first "; " of the format is the remedy.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<const Args&...> format, const Args&... args) {
  throw_formatted(ErrorKind::kBadInput, format, fmt::make_format_args(args...));
}

// The input is valid, but nnferry or the target cannot express it.
template <class... Args>
[[noreturn]] void unsupported(fmt::format_string<const Args&...> format, const Args&... args) {
  throw_formatted(ErrorKind::kUnsupported, format, fmt::make_format_args(args...));
}

template <class... Args>
void require(bool condition, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!condition) throw_formatted(ErrorKind::kBadInput, format, fmt::make_format_args(args...));
}

}  // namespace nnferry
