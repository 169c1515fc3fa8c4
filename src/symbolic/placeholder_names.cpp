#include "symbolic/placeholder_names.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"

namespace nnferry {
namespace {

constexpr auto kPlaceholders = std::to_array<std::string_view>({"",
                                                                "-1",
                                                                "any",
                                                                "dyn",
                                                                "dynamic",
                                                                "dynamicaxes",
                                                                "dynamicaxis",
                                                                "dynamicdim",
                                                                "dynamicdimension",
                                                                "dynamicsize",
                                                                "free",
                                                                "nan",
                                                                "nil",
                                                                "none",
                                                                "null",
                                                                "undefined",
                                                                "unk",
                                                                "unknown",
                                                                "unspecified",
                                                                "var",
                                                                "variable"});

// "<unknown>", "dynamic_axis" and "?" differ from the words above only by these.
constexpr std::string_view kPunctuation = " _.?*<>()[]";

}  // namespace

bool is_placeholder_name(std::string_view name) {
  std::string word = lowercase(name);
  std::erase_if(word, [](char c) { return kPunctuation.find(c) != std::string_view::npos; });
  return std::ranges::find(kPlaceholders, word) != kPlaceholders.end();
}

}  // namespace nnferry
