// Every kernel that a plan can name, after the header of its family.
#include "runtime/steps/convolution.h"
NNFERRY_KERNEL(MultiplyPacked)
NNFERRY_KERNEL(ConvolveDepthwise)
NNFERRY_KERNEL(ConvolveSmallGroups)
#include "runtime/steps/pooling.h"
NNFERRY_KERNEL(Pool)
#include "runtime/steps/elementwise.h"
NNFERRY_KERNEL(Elementwise)
#include "runtime/steps/movement.h"
NNFERRY_KERNEL(Transpose)
NNFERRY_KERNEL(Copy)
#include "runtime/steps/image_convolution.h"
NNFERRY_KERNEL(ConvolveImage)
#include "runtime/steps/matrices.h"
NNFERRY_KERNEL(MultiplyMatrices)
NNFERRY_KERNEL(Attend)
NNFERRY_KERNEL(AppendRows)
NNFERRY_KERNEL(MaskFromFlags)
#include "runtime/steps/rowwise.h"
NNFERRY_KERNEL(Softmax)
NNFERRY_KERNEL(NormalizeRows)
#include "runtime/steps/tokens.h"
NNFERRY_KERNEL(GatherRows)
NNFERRY_KERNEL(RotatePairs)
NNFERRY_KERNEL(UpdateCache)
#include "runtime/steps/reference.h"
NNFERRY_KERNEL(Reference)
#include "runtime/steps/recurrence.h"
NNFERRY_KERNEL(Recur)
#include "runtime/steps/codes.h"
NNFERRY_KERNEL(ConvertCodes)
NNFERRY_KERNEL(QuantizeDynamically)
NNFERRY_KERNEL(Recode)
NNFERRY_KERNEL(LookUpCodes)
NNFERRY_KERNEL(CombineCodes)
NNFERRY_KERNEL(AverageCodes)
NNFERRY_KERNEL(MultiplyCodes)
#include "runtime/steps/special.h"
NNFERRY_KERNEL(SampleGrid)
NNFERRY_KERNEL(TransformFrames)
NNFERRY_KERNEL(RankRows)
NNFERRY_KERNEL(UpsamplePlanes)
#include "runtime/steps/float16.h"
NNFERRY_KERNEL(ConvertFloat16)
#include "runtime/steps/formula.h"
NNFERRY_KERNEL(Evaluate)
NNFERRY_KERNEL(EvaluateIntegers)
#include "runtime/steps/rearrange.h"
NNFERRY_KERNEL(Rearrange)
NNFERRY_KERNEL(Overwrite)
#include "runtime/steps/reduce.h"
NNFERRY_KERNEL(ReduceAxis)
NNFERRY_KERNEL(FindExtreme)
NNFERRY_KERNEL(FilterAxis)
NNFERRY_KERNEL(NormalizeGroups)
#include "runtime/steps/separable.h"
NNFERRY_KERNEL(ConvolveSeparable)
