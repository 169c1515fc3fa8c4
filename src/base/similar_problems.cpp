#include "base/similar_problems.h"

#include <map>
#include <string_view>
#include <tuple>

namespace nnferry {
namespace {

constexpr size_t kMostListedApart = 3;

using Key = std::tuple<Code, std::string_view, std::string_view>;

Key key_of(const Problem& problem) {
  return {problem.code, problem.where.op, problem.pattern.empty() ? problem.what : problem.pattern};
}

}  // namespace

std::vector<std::string> messages_for(std::span<const Problem> problems) {
  std::map<Key, std::vector<const Problem*>> groups;
  for (const Problem& problem : problems) {
    if (!problem.where.op.empty()) groups[key_of(problem)].push_back(&problem);
  }
  std::vector<std::string> messages;
  for (const Problem& problem : problems) {
    const auto group = groups.find(key_of(problem));
    if (group == groups.end() || group->second.size() <= kMostListedApart) {
      messages.push_back(problem.text());
    } else if (group->second.front() == &problem) {
      const std::string where = fmt::format("{} nodes, such as {}", group->second.size(), problem.where.text);
      messages.push_back(problem.at(where).text());
    }
  }
  return messages;
}

}  // namespace nnferry
