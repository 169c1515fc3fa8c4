#include "ops/math/einsum_equation.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace nnferry {
namespace {

constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kArrow = "->";

int64_t letter_count(std::string_view term) { return std::ssize(term) - std::ranges::count(term, '.'); }

// The ellipsis, if there is one, stands for `ellipsis_rank` axes.
Ints labels_of(std::string_view term, int64_t ellipsis_rank) {
  const size_t ellipsis = term.find(kEllipsis);
  Ints labels;
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == ellipsis) {
      for (int64_t label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
      i += kEllipsis.size() - 1;
      continue;
    }
    const char letter = term[i];
    require((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'),
            "term {} may hold only letters and one '...'", quote(term));
    labels.push_back(letter);
  }
  return labels;
}

}  // namespace

EinsumEquation parse_einsum(std::string_view equation, const Ints& ranks) {
  std::string text(equation);
  std::erase(text, ' ');
  const size_t arrow = text.find(kArrow);
  std::vector<std::string_view> terms = split(std::string_view(text).substr(0, arrow), ',');
  if (terms.empty()) terms.emplace_back();  // the empty term of a single scalar input
  require(terms.size() == ranks.size(), "equation {} has {} for {}", quote(equation),
          counted(std::ssize(terms), "term"), counted(std::ssize(ranks), "input"));

  EinsumEquation result;
  std::map<int64_t, int> uses;
  int64_t ellipsis_rank = 0;
  for (size_t input = 0; input < terms.size(); ++input) {
    const int64_t unnamed = std::max<int64_t>(ranks[input] - letter_count(terms[input]), 0);
    const Ints& labels = result.inputs.emplace_back(labels_of(terms[input], unnamed));
    require(std::ssize(labels) == ranks[input], "term {} does not fit input {}, which has rank {}",
            quote(terms[input]), input, ranks[input]);
    ellipsis_rank = std::max(ellipsis_rank, unnamed);
    for (const int64_t label : labels) ++uses[label];
  }

  if (arrow == std::string::npos) {
    for (const auto& [label, count] : uses) {
      if (label < 0 || count == 1) result.output.push_back(label);
    }
    return result;
  }
  result.output = labels_of(std::string_view(text).substr(arrow + kArrow.size()), ellipsis_rank);
  for (const int64_t label : result.output) {
    require(uses.contains(label), "output label '{}' is in no input", einsum_label_text(label));
    require(std::ranges::count(result.output, label) == 1, "output label '{}' is repeated",
            einsum_label_text(label));
  }
  return result;
}

std::string einsum_label_text(int64_t label) {
  return label < 0 ? std::string(kEllipsis) : std::string(1, static_cast<char>(label));
}

}  // namespace nnferry
