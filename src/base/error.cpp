#include "base/error.h"

#include <utility>

namespace nnferry {

std::string Problem::text() const {
  std::string line = where.empty() ? what : fmt::format("{}: {}", where, what);
  if (!remedy.empty()) line += "; " + remedy;
  return line;
}

Error::Error(ErrorKind kind, std::vector<Problem> problems) : kind_(kind), problems_(std::move(problems)) {
  for (const Problem& problem : problems_) {
    if (!text_.empty()) text_ += '\n';
    text_ += problem.text();
  }
}

Error::Error(ErrorKind kind, std::string what, std::string remedy)
    : Error(kind, std::vector<Problem>{{"", std::move(what), std::move(remedy)}}) {}

Error Error::at(const std::string& where) const {
  std::vector<Problem> placed = problems_;
  for (Problem& problem : placed) {
    if (problem.where.empty()) problem.where = where;
  }
  return {kind_, std::move(placed)};
}

void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(kind, fmt::vformat(format, args));
}

}  // namespace nnferry
