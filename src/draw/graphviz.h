#pragma once

#include <string>
#include <vector>

#include "draw/picture.h"

namespace nnferry::draw {

// "svg", "png", "pdf" or "dot", by the extension. Fails on any other.
std::string format_for_drawing(const std::string& path);

// Lays the picture out with Graphviz's `dot`, unless the file is a .dot itself. Returns notes for the user.
std::vector<std::string> write_picture(const Picture& picture, const std::string& path);

}  // namespace nnferry::draw
