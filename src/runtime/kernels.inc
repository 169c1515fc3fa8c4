// Every kernel that a plan can name, after the header of its family.
#include "runtime/steps/conv/convolution.h"
NNFERRY_KERNEL(MultiplyPacked)
NNFERRY_KERNEL(ConvolveDepthwise)
NNFERRY_KERNEL(ConvolveSmallGroups)
#include "runtime/steps/image/pooling.h"
NNFERRY_KERNEL(Pool)
#include "runtime/steps/elementwise/elementwise.h"
NNFERRY_KERNEL(Elementwise)
#include "runtime/steps/movement/layout.h"
NNFERRY_KERNEL(Transpose)
NNFERRY_KERNEL(Copy)
#include "runtime/steps/conv/image_convolution.h"
NNFERRY_KERNEL(ConvolveImage)
NNFERRY_KERNEL(PackFilters)
#include "runtime/steps/gemm/matrices.h"
NNFERRY_KERNEL(MultiplyMatrices)
#include "runtime/steps/gemm/paired.h"
NNFERRY_KERNEL(MultiplyPaired)
#include "runtime/steps/gemm/compact.h"
NNFERRY_KERNEL(MultiplyCompact)
NNFERRY_KERNEL(GatherBlocks)
#include "runtime/steps/attention/attend.h"
NNFERRY_KERNEL(Attend)
NNFERRY_KERNEL(MaskPenalties)
NNFERRY_KERNEL(CountShownKeys)
#include "runtime/steps/attention/cache.h"
NNFERRY_KERNEL(AppendRows)
NNFERRY_KERNEL(AppendGroupedHeads)
#include "runtime/steps/rowwise/rowwise.h"
NNFERRY_KERNEL(Softmax)
NNFERRY_KERNEL(NormalizeRows)
#include "runtime/steps/movement/rows.h"
NNFERRY_KERNEL(GatherRows)
NNFERRY_KERNEL(UpdateCache)
#include "runtime/steps/rowwise/rotation.h"
NNFERRY_KERNEL(RotatePairs)
#include "runtime/steps/reference.h"
NNFERRY_KERNEL(Reference)
#include "runtime/steps/gemm/recurrence.h"
NNFERRY_KERNEL(Recur)
#include "runtime/steps/quant/quantized_lstm.h"
NNFERRY_KERNEL(RecurQuantized)
#include "runtime/steps/quant/quantized.h"
NNFERRY_KERNEL(QuantizeDynamically)
NNFERRY_KERNEL(Requantize)
NNFERRY_KERNEL(LookUpBytes)
NNFERRY_KERNEL(CombineQuantized)
NNFERRY_KERNEL(AverageQuantized)
NNFERRY_KERNEL(MaximizeQuantized)
#include "runtime/steps/quant/integer_product.h"
NNFERRY_KERNEL(MultiplyIntegers)
#include "runtime/steps/quant/integer_separable.h"
NNFERRY_KERNEL(ConvolveSeparableIntegers)
#include "runtime/steps/image/grid_sample.h"
NNFERRY_KERNEL(SampleGrid)
#include "runtime/steps/rowwise/fourier.h"
NNFERRY_KERNEL(TransformFrames)
#include "runtime/steps/rowwise/ranking.h"
NNFERRY_KERNEL(RankRows)
#include "runtime/steps/conv/plane_upsampling.h"
NNFERRY_KERNEL(UpsamplePlanes)
#include "runtime/steps/elementwise/float16.h"
NNFERRY_KERNEL(ConvertFloat16)
#include "runtime/steps/elementwise/formula.h"
NNFERRY_KERNEL(Evaluate)
NNFERRY_KERNEL(EvaluateIntegers)
#include "runtime/steps/movement/rearrange.h"
NNFERRY_KERNEL(Rearrange)
NNFERRY_KERNEL(Overwrite)
#include "runtime/steps/rowwise/reduce.h"
NNFERRY_KERNEL(ReduceAxis)
NNFERRY_KERNEL(FindExtreme)
NNFERRY_KERNEL(FilterAxis)
NNFERRY_KERNEL(NormalizeGroups)
#include "runtime/steps/conv/separable.h"
NNFERRY_KERNEL(ConvolveSeparable)
#include "runtime/steps/elementwise/numbers.h"
NNFERRY_KERNEL(ConvertNumbers)
NNFERRY_KERNEL(DrawRandom)
#include "runtime/steps/rowwise/fold.h"
NNFERRY_KERNEL(FoldAxis)
#include "runtime/steps/movement/indexing.h"
NNFERRY_KERNEL(GatherIndexed)
NNFERRY_KERNEL(ScatterIndexed)
#include "runtime/steps/control/control.h"
NNFERRY_KERNEL(JumpUnless)
NNFERRY_KERNEL(EnterIteration)
NNFERRY_KERNEL(NextIteration)
NNFERRY_KERNEL(CopyBytes)
NNFERRY_KERNEL(MoveSlice)
NNFERRY_KERNEL(Fail)
#include "runtime/steps/control/counted.h"
NNFERRY_KERNEL(FindNonZero)
NNFERRY_KERNEL(SuppressBoxes)
NNFERRY_KERNEL(ClearPadding)
NNFERRY_KERNEL(RepeatFirstRow)
NNFERRY_KERNEL(DropPadding)
