#pragma once

namespace nnferry::cli {

// If a mapped file is truncated, reading past its new end raises SIGBUS. This installs a handler that reports
// it as bad input and exits.
void report_shrunk_inputs(bool json);

}  // namespace nnferry::cli
