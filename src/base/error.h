#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <vector>

namespace nnferry {

// The values are the program's exit statuses.
enum class ErrorKind { kCheckFailed = 1, kBadInput = 2, kUnsupported = 3 };

// Text converts to a place that is no node.
struct Place {
  Place(std::string text = {}, std::string node = {}, std::string op = {});
  Place(const char* text) : Place(std::string(text)) {}

  std::string text;  // "node 'head/sum' (ReduceSum-13)", a file name, or empty
  std::string node;  // "head/sum"
  std::string op;    // "ReduceSum"
};

struct Problem {
  Place where;
  std::string what;    // what was found
  std::string remedy;  // what would work, or empty

  std::string text() const;
};

class Error : public std::exception {
 public:
  Error(ErrorKind kind, std::vector<Problem> problems);
  Error(ErrorKind kind, std::string what, std::string remedy = {});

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

// The input is wrong. A remedy follows the finding after "; ".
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
