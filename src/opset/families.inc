// A file in steps/ defines `Steps NAME_steps()`, and one in decompose/ `Decompositions NAME_decompositions()`.
NNFERRY_STEPS(plain)
NNFERRY_STEPS(softmax)
NNFERRY_DECOMPOSITIONS(activation)
NNFERRY_STEPS(cast)
NNFERRY_STEPS(elementwise)
NNFERRY_STEPS(reduce)
NNFERRY_DECOMPOSITIONS(logic)
