#pragma once

#include <string>

namespace nnferry::mxnet {

// Of the names that an operator has had, the one under which it is translated.
std::string standard_name(const std::string& op);

}  // namespace nnferry::mxnet
