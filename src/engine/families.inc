// Each family's file defines `Family NAME_family()`. Where several take a node, the first is tried first.
NNFERRY_FAMILY(products)
NNFERRY_FAMILY(pooling)
NNFERRY_FAMILY(elementwise)
NNFERRY_FAMILY(movement)
NNFERRY_FAMILY(convolution)
