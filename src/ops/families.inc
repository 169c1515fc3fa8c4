// Each family's file defines `Operators NAME_operators()`.
NNFERRY_FAMILY(softmax)
NNFERRY_FAMILY(batch_normalization)
NNFERRY_FAMILY(conv)
NNFERRY_FAMILY(matrix)
NNFERRY_FAMILY(pool)
