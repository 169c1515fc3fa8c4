#pragma once

#include <set>
#include <string>
#include <string_view>

#include "compiler/output/open_gates.h"
#include "runtime/standalone/executable.h"

namespace nnferry::compiler {

// An executable as it lies in memory, in assembly. 64-bit x86 and Arm lay it out alike.
struct Image {
  std::string assembly;
  std::set<std::string_view> kernels;  // the names of those that its steps run
  OpenGates gates;
};

// It refers to the weights as `NAME_weights`.
Image image_of(const runtime::Executable& executable, std::string_view name);

// Defines that symbol with the contents of the file that the macro NNFERRY_WEIGHTS names.
std::string weights_assembly(std::string_view name, int64_t bytes, kernels::Processor processor);

}  // namespace nnferry::compiler
