#pragma once

// A graph as boxes and arrows. All text in it is printable, and none is markup.

#include <optional>
#include <string>
#include <vector>

#include "ir/model.h"

namespace nnferry::draw {

enum class Role { kPort, kWeighted, kPlain, kControlFlow, kLeftOut };

struct Box {
  Role role;
  std::string title;
  std::string name;
  std::vector<std::string> weights;
  std::vector<std::string> attributes;  // shown only in a neighbourhood
  std::optional<size_t> frame;
  std::vector<std::string> known_as;  // its node, and the values that it gives or holds, as in the model
  bool is_centre = false;
};

struct Arrow {
  size_t from;
  size_t to;
  std::string value;
  std::string type;
  bool leaves_subgraph = false;  // a result, on its way to the node that owns the subgraph
};

// A subgraph.
struct Frame {
  std::string title;
  std::optional<size_t> parent;
};

struct Picture {
  std::vector<Box> boxes;
  std::vector<Arrow> arrows;
  std::vector<Frame> frames;
  bool shows_attributes = false;
};

// The facts should be set. Weights and Constant nodes become lines in the boxes that read them.
Picture picture_of(const Graph& graph);

// What lies up to `radius` arrows before or after the named node or value, with stubs where arrows are cut.
Picture neighbourhood(const Picture& whole, const std::string& name, int radius);

// In Graphviz's language.
std::string dot_text(const Picture& picture);

}  // namespace nnferry::draw
