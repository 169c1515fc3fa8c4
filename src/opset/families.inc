// A file in steps/ defines `Steps NAME_steps()`, and one in decompose/ `Decompositions NAME_decompositions()`.
NNFERRY_STEPS(plain)
NNFERRY_STEPS(softmax)
NNFERRY_DECOMPOSITIONS(activation)
