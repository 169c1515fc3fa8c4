// Each pass's file defines `Pass NAME_pass()`.
NNFERRY_PASS(dead_code)
