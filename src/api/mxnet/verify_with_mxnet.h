#pragma once

// Verification against real MXNet, in both directions. The models' facts should be set.

#include "api/mxnet/mxnet_witness.h"
#include "verify/verification.h"

namespace nnferry {

// `translation` began as the checkpoint. What MXNet cannot run is left open.
Verification verify_translation(const Model& translation, const Source& checkpoint, RealMxnet& mxnet,
                                const VerifyOptions& options);

// The checkpoint was written from `original`, so MXNet must take every sample that this does.
Verification verify_export(const Model& original, const Source& checkpoint, RealMxnet& mxnet,
                           const VerifyOptions& options);

}  // namespace nnferry
