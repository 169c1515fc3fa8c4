#pragma once

// Verification of a quantized model, on the samples that calibration did not see.

#include <optional>

#include "api/commands/quantize.h"
#include "lossy/quantize/quantizer.h"
#include "verify/runtimes/real_runtime.h"

namespace nnferry {

class QuantizedChecks {
 public:
  // `profile` may be null. With it, a Python that the options name must have its runtime.
  QuantizedChecks(const QuantizeOptions& options, const target::Profile* profile);

  // Adds the fidelity and the findings to the report. Fails if the result must not be written.
  void check(Model& original, Model& result, const GivenSamples& samples, lossy::quant::Quantizer& quantizer,
             QuantizeReport& report);

 private:
  void check_legality(const Model& result) const;
  void check_in_runtime(const Model& result, const GivenSamples& samples, lossy::quant::Quantizer& quantizer,
                        Verification& found);

  const target::Profile* profile_;
  std::optional<RealRuntime> runtime_;
};

// `where` is empty, or names another runtime than nnferry's, as in " in OpenCV 4.10.0".
void require_within_tolerance(const std::vector<lossy::Fidelity>& outputs, const Model& original,
                              std::string_view where = {});

}  // namespace nnferry
