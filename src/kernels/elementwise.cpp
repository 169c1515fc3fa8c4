#include "kernels/elementwise.h"

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

void finish_matrix(const float* input, int64_t rows, int64_t channels, const Epilogue& epilogue,
                   float* output) {
  finish({input, channels, output, channels, rows, channels}, epilogue);
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

HWY_EXPORT(finish_matrix);

void elementwise(const float* input, int64_t rows, int64_t channels, const Epilogue& epilogue,
                 float* output) {
  HWY_DYNAMIC_DISPATCH(finish_matrix)(input, rows, channels, epilogue, output);
}

}  // namespace nnferry::kernels
#endif
