#include "opset/rules.h"

namespace nnferry::opset {
namespace {

constexpr Step kLossSteps[] = {
    unchanged("NegativeLogLikelihoodLoss", 13),
    retyped("SoftmaxCrossEntropyLoss", 13),
};

}  // namespace

Steps loss_steps() { return kLossSteps; }

}  // namespace nnferry::opset
