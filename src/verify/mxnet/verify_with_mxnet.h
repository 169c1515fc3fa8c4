#pragma once

// Verification against real MXNet, in both directions. The models' facts should be set.

#include "verify/mxnet/real_mxnet.h"
#include "verify/verification.h"

namespace nnferry {

// `translation` was made from the checkpoint. If MXNet cannot run the checkpoint, that is a gap and not a
// failure.
Verification verify_translation(const Model& translation, const Checkpoint& checkpoint, RealMxnet& mxnet,
                                const VerifyOptions& options);

// The checkpoint was exported from `original`, so it is a failure if MXNet rejects a sample that the original
// accepts.
Verification verify_export(const Model& original, const Checkpoint& checkpoint, RealMxnet& mxnet,
                           const VerifyOptions& options);

}  // namespace nnferry
