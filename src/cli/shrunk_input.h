#pragma once

namespace nnferry::cli {

// Reading a mapped file past its new end raises SIGBUS. From now on, that ends the program as bad input.
void report_shrunk_inputs(bool json);

}  // namespace nnferry::cli
