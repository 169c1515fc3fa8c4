// Every kernel that a plan can name, after the header of its family.
#include "runtime/steps/convolution.h"
NNFERRY_KERNEL(Convolve)
NNFERRY_KERNEL(ConvolveDepthwise)
#include "runtime/steps/pooling.h"
NNFERRY_KERNEL(Pool)
#include "runtime/steps/elementwise.h"
NNFERRY_KERNEL(Elementwise)
#include "runtime/steps/movement.h"
NNFERRY_KERNEL(Transpose)
NNFERRY_KERNEL(Copy)
#include "runtime/steps/image_convolution.h"
NNFERRY_KERNEL(ConvolveImage)
