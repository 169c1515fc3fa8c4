// Each family's file defines `Operators NAME_operators()`.
NNFERRY_FAMILY(softmax)
