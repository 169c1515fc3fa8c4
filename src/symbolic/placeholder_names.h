#pragma once

#include <string_view>

namespace nnferry {

// Whether a size's name only says that the size is free: "", "?", "-1", "None", "unk", "dynamic" and the
// like, in any case. Two sizes with such a name have nothing to do with each other. A numbered one, such as
// "unk__7", is a real name.
bool is_placeholder_name(std::string_view name);

}  // namespace nnferry
