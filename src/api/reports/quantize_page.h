#pragma once

#include <string>

#include "api/commands/quantize.h"

namespace nnferry {

// The report as one HTML page, which has no script and refers to no other file.
std::string quantize_page(const QuantizeReport& report);

}  // namespace nnferry
