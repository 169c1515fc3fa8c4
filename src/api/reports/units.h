#pragma once

#include <cstdint>
#include <string>

namespace nnferry {

std::string size_text(int64_t bytes);        // "25.7 MB"
std::string time_text(double milliseconds);  // "4.21 ms"

}  // namespace nnferry
