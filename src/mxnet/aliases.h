#pragma once

#include <string>

namespace nnferry::mxnet {

// The name under which an operator is translated, given any of its aliases.
std::string standard_name(const std::string& op);

}  // namespace nnferry::mxnet
