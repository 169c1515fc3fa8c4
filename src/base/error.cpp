#include "base/error.h"

#include <fmt/ranges.h>

#include <utility>

#include "base/codes.h"
#include "base/similar_problems.h"

namespace nnferry {
namespace {

Code code_of(ErrorKind kind) {
  if (kind == ErrorKind::kCheckFailed) return Code::kCheckFailed;
  return kind == ErrorKind::kBadInput ? Code::kBadInput : Code::kUnsupported;
}

}  // namespace

Place::Place(std::string text, std::string node, std::string op)
    : text(std::move(text)), node(std::move(node)), op(std::move(op)) {}

Remedy::Remedy(std::string text, std::vector<Setting> settings)
    : text(std::move(text)), settings(std::move(settings)) {}

std::string Problem::text() const {
  std::string line = where.text.empty() ? what : fmt::format("{}: {}", where.text, what);
  if (!remedy.text.empty()) line += "; " + remedy.text;
  return line;
}

Problem Problem::at(Place place) const { return {std::move(place), what, remedy, code, pattern}; }

Problem Problem::after(std::string_view prefix) const {
  return {where, std::string(prefix) + what, remedy, code, pattern};
}

Error::Error(ErrorKind kind, std::vector<Problem> problems) : kind_(kind), problems_(std::move(problems)) {
  for (Problem& problem : problems_) {
    if (problem.code == Code::kNone) problem.code = code_of(kind);
  }
  text_ = fmt::to_string(fmt::join(messages_for(problems_), "\n"));
}

Error::Error(ErrorKind kind, std::string what, Remedy remedy, Code code)
    : Error(kind, std::vector<Problem>{{"", std::move(what), std::move(remedy), code}}) {}

Error Error::at(const Place& where) const {
  std::vector<Problem> placed = problems_;
  for (Problem& problem : placed) {
    if (problem.where.text.empty()) problem.where = where;
  }
  return {kind_, std::move(placed)};
}

void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  constexpr std::string_view kSeparator = "; ";
  const std::string_view whole(format.data(), format.size());
  const std::string_view pattern = whole.substr(0, whole.find(kSeparator));
  Problem problem = {.what = fmt::vformat(pattern, args), .pattern = pattern};
  if (pattern.size() < whole.size())
    problem.remedy = fmt::vformat(format, args).substr(problem.what.size() + kSeparator.size());
  throw Error(kind, std::vector<Problem>{std::move(problem)});
}

}  // namespace nnferry
