#pragma once

#include <string_view>

namespace nnferry {

std::string_view program_version();

}  // namespace nnferry
