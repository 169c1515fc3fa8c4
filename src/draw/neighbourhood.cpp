#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/near_names.h"
#include "base/text.h"
#include "draw/picture.h"

namespace nnferry::draw {
namespace {

using Boxes = std::set<size_t>;

// Several where a weight has several readers, or subgraphs use one name.
Boxes boxes_known_as(const Picture& picture, const std::string& name) {
  Boxes found;
  std::vector<std::string> names;
  for (size_t box = 0; box < picture.boxes.size(); ++box) {
    const std::vector<std::string>& known_as = picture.boxes[box].known_as;
    if (std::ranges::count(known_as, name) > 0) found.insert(box);
    names.insert(names.end(), known_as.begin(), known_as.end());
  }
  if (!found.empty()) return found;
  const std::string suggestion = suggest_names(name, names);
  fail("--around names {}, which is no value or node of the graph; {}", quote(name),
       suggestion.empty() ? "convert the model to .onnxtxt to see the names" : suggestion);
}

Boxes boxes_within(const Picture& picture, Boxes reached, int radius, size_t Arrow::*start,
                   size_t Arrow::*end) {
  std::multimap<size_t, size_t> steps;
  for (const Arrow& arrow : picture.arrows) steps.emplace(arrow.*start, arrow.*end);
  Boxes frontier = reached;
  for (int distance = 0; distance < radius && !frontier.empty(); ++distance) {
    for (const size_t box : std::exchange(frontier, {})) {
      for (auto [step, last] = steps.equal_range(box); step != last; ++step) {
        if (reached.insert(step->second).second) frontier.insert(step->second);
      }
    }
  }
  return reached;
}

}  // namespace

Picture neighbourhood(const Picture& whole, const std::string& name, int radius) {
  const Boxes centres = boxes_known_as(whole, name);
  Boxes kept = boxes_within(whole, centres, radius, &Arrow::from, &Arrow::to);
  kept.merge(boxes_within(whole, centres, radius, &Arrow::to, &Arrow::from));

  Picture part = {.frames = whole.frames, .shows_attributes = true};
  std::map<size_t, size_t> places;
  for (const size_t box : kept) {
    places[box] = part.boxes.size();
    part.boxes.push_back(whole.boxes[box]);
    part.boxes.back().is_centre = centres.contains(box);
  }

  // One stub for each value that comes from outside or goes there.
  std::map<std::pair<size_t, std::string>, size_t> stubs;
  for (Arrow arrow : whole.arrows) {
    const bool has_start = kept.contains(arrow.from);
    const bool has_end = kept.contains(arrow.to);
    if (!has_start && !has_end) continue;
    size_t stub = 0;
    if (!has_start || !has_end) {
      const auto [entry, is_new] = stubs.try_emplace({arrow.from, arrow.value}, part.boxes.size());
      if (is_new) part.boxes.push_back({.role = Role::kLeftOut, .name = arrow.value});
      if (!is_new && !has_end) continue;
      stub = entry->second;
    }
    arrow.from = has_start ? places.at(arrow.from) : stub;
    arrow.to = has_end ? places.at(arrow.to) : stub;
    part.arrows.push_back(std::move(arrow));
  }
  return part;
}

}  // namespace nnferry::draw
