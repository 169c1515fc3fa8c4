#include "base/codes.h"
#include "base/options.h"
#include "library/access.h"

namespace nnferry::v1 {

Error::Error(ErrorKind kind, const std::string& message, std::vector<Problem> problems)
    : std::runtime_error(message), kind_(kind), problems_(std::move(problems)) {}

Error::~Error() = default;

std::string Error::node() const {
  for (const Problem& problem : problems_) {
    if (!problem.node.empty()) return problem.node;
  }
  return "";
}

Problem to_public(const nnferry::Problem& problem) {
  Problem result = {problem.text(), problem.where.node, problem.where.op, std::string(name_of(problem.code))};
  for (const auto& [option, value] : problem.remedy.settings)
    result.remedy.push_back({std::string(name_of(option)), value});
  return result;
}

std::vector<Problem> to_public(const std::vector<nnferry::Problem>& problems) {
  std::vector<Problem> result;
  for (const nnferry::Problem& problem : problems) result.push_back(to_public(problem));
  return result;
}

}  // namespace nnferry::v1
