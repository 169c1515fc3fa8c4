#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "draw/picture.h"

namespace nnferry::draw {
namespace {

constexpr size_t kMaxCharacters = 44;

constexpr std::string_view kPreamble = R"(digraph model {
graph [fontname="Helvetica", fontsize=11, ranksep=0.25, nodesep=0.3, pad=0.2, nslimit=4, newrank=true]
node [fontname="Helvetica", fontsize=12, shape=box, style="rounded,filled", color="#5f6b7a", height=0.3]
edge [fontname="Helvetica", fontsize=9, color="#5f6b7a", fontcolor="#1f4e8c", arrowsize=0.7]
)";

// Long names tend to differ in their ends.
std::string shortened(std::string_view text) {
  std::vector<size_t> starts;
  for (size_t at = 0; at < text.size(); ++at) {
    if ((text[at] & 0xC0) != 0x80) starts.push_back(at);
  }
  if (starts.size() <= kMaxCharacters) return std::string(text);
  constexpr size_t kHead = kMaxCharacters / 3;
  constexpr size_t kTail = kMaxCharacters - kHead - 1;
  return fmt::format("{}…{}", text.substr(0, starts[kHead]), text.substr(starts[starts.size() - kTail]));
}

// Graphviz reads an HTML label as XML, and then still expands escapes such as \N in it.
std::string escaped(std::string_view text) {
  static constexpr std::pair<std::string_view, std::string_view> kEscapes[] = {
      {"&", "&amp;"},
      {"<", "&lt;"},
      {">", "&gt;"},
      {"]", "&#93;"},  // Graphviz drops a text that is only this
      {"\\", R"(\\)"},
      {"\xEF\xBF\xBE", R"(\\xef\\xbf\\xbe)"},  // two characters that XML forbids
      {"\xEF\xBF\xBF", R"(\\xef\\xbf\\xbf)"}};
  std::string result;
  while (!text.empty()) {
    std::pair step = {text.substr(0, 1), text.substr(0, 1)};
    for (const auto& escape : kEscapes) {
      if (text.starts_with(escape.first)) step = escape;
    }
    result += step.second;
    text.remove_prefix(step.first.size());
  }
  return result;
}

std::string label_text(std::string_view text) { return escaped(shortened(text)); }

std::string label_of(const Box& box, bool shows_attributes) {
  std::string rows;
  const auto add_row = [&](std::string_view text, std::string_view open, std::string_view close) {
    // Graphviz refuses empty elements.
    if (!trim(text).empty()) rows += fmt::format("<tr><td>{}{}{}</td></tr>", open, label_text(text), close);
  };
  add_row(box.title, "<b>", "</b>");
  add_row(box.name, R"(<font point-size="9" color="#555555">)", "</font>");
  for (const std::string& line : box.weights) add_row(line, R"(<font point-size="9">)", "</font>");
  if (shows_attributes) {
    for (const std::string& line : box.attributes)
      add_row(line, R"(<font point-size="9" color="#6a3d9a">)", "</font>");
  }
  if (rows.empty()) return R"("")";
  return fmt::format(R"(<<table border="0" cellspacing="0" cellpadding="1">{}</table>>)", rows);
}

std::string_view look_of(Role role) {
  switch (role) {
    case Role::kPort:
      return R"(fillcolor="#d9f0d3", style=filled)";
    case Role::kWeighted:
      return R"(fillcolor="#d6e6fa")";
    case Role::kControlFlow:
      return R"(fillcolor="#fde7c4")";
    case Role::kLeftOut:
      return R"(style="rounded,dashed")";
    case Role::kPlain:
      break;
  }
  return R"(fillcolor="#f4f4f4")";
}

std::string box_text(const Picture& picture, size_t index) {
  const Box& box = picture.boxes[index];
  return fmt::format("n{} [label={}, {}{}]\n", index, label_of(box, picture.shows_attributes),
                     look_of(box.role), box.is_centre ? R"(, color="#d62728", penwidth=2.5)" : "");
}

// Graphviz is slow to bend an arrow past hundreds of boxes, and version 2.43 can crash on it.
bool has_long_arrows(const Picture& picture) {
  constexpr size_t kLongest = 250;
  return std::ranges::any_of(picture.arrows,
                             [](const Arrow& arrow) { return arrow.to > arrow.from + kLongest; });
}

}  // namespace

std::string dot_text(const Picture& picture) {
  std::map<std::optional<size_t>, std::string> contents;
  for (size_t box = 0; box < picture.boxes.size(); ++box)
    contents[picture.boxes[box].frame] += box_text(picture, box);
  // A frame comes after its parent, so going backwards finishes the inner ones first.
  for (size_t index = picture.frames.size(); index-- > 0;) {
    if (!contents.contains(index)) continue;
    const Frame& frame = picture.frames[index];
    contents[frame.parent] += fmt::format(
        "subgraph cluster{} {{\ngraph [label=<{}>, labeljust=l, style=rounded, color=\"#d98a1f\"]\n{}}}\n",
        index, label_text(frame.title), contents[index]);
  }
  std::string text = std::string(kPreamble);
  if (has_long_arrows(picture)) text += "graph [splines=line, nslimit=1]\n";
  text += contents[std::nullopt];
  for (const Arrow& arrow : picture.arrows) {
    text += fmt::format("n{} -> n{} [label=< {}>{}]\n", arrow.from, arrow.to, label_text(arrow.type),
                        arrow.leaves_subgraph ? ", style=dashed" : "");
  }
  return text + "}\n";
}

}  // namespace nnferry::draw
