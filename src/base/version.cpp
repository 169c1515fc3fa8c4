#include "base/version.h"

namespace nnferry {

std::string_view program_version() { return NNFERRY_VERSION; }

}  // namespace nnferry
