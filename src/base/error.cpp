#include "base/error.h"

#include <utility>

namespace nnferry {

Place::Place(std::string text, std::string node, std::string op)
    : text(std::move(text)), node(std::move(node)), op(std::move(op)) {}

std::string Problem::text() const {
  std::string line = where.text.empty() ? what : fmt::format("{}: {}", where.text, what);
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

Error Error::at(const Place& where) const {
  std::vector<Problem> placed = problems_;
  for (Problem& problem : placed) {
    if (problem.where.text.empty()) problem.where = where;
  }
  return {kind_, std::move(placed)};
}

void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(kind, fmt::vformat(format, args));
}

}  // namespace nnferry
