// Each pass's file defines `Pass NAME_pass()`.
NNFERRY_PASS(dead_code)
NNFERRY_PASS(formulas)
NNFERRY_PASS(scales)
NNFERRY_PASS(gemm)
NNFERRY_PASS(padding)
NNFERRY_PASS(constant_chains)
