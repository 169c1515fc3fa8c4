#pragma once

// The user's options, as messages name them: fail("fix it with {}", Option::kShape). Each interface has its
// own spelling.

#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace nnferry {

enum class Option : uint8_t {
  kBgr,
  kCpu,
  kDequantize,
  kDtype,
  kExpect,
  kExternalData,
  kFloat16,
  kFreeze,
  kFrom,
  kInputs,
  kInt32,
  kIrVersion,
  kKeepDefaults,
  kLayout,
  kMaxGrowth,
  kMaxMemory,
  kMean,
  kMeasure,
  kName,
  kNormalize,
  kNoVerify,
  kOpset,
  kOutput,
  kOutputs,
  kParams,
  kPixelMax,
  kPrecision,
  kProbe,
  kPython,
  kRename,
  kReport,
  kResize,
  kShape,
  kSimplify,
  kSizes,
  kSkip,
  kSource,
  kStd,
  kTarget,
  kTo,
  kTolerance,
  kWeights,
  kWithout,
};

enum class Spelling { kCommandLine, kPython };

// Sets the spelling for the whole program or Python module. Call it before anything else.
void set_spelling(Spelling spelling);
Spelling spelling();

// "--max-growth" on the command line, and "max_growth" in Python.
std::string_view name_of(Option option);

// "--shape" or "`shapes`"; "--no-verify" or "verify=False".
std::string spell(Option option);
// As the user would type them: "--shape a=1,3 --opset 13" or "shapes={'a': '1,3'}, opset=13".
std::string spell(std::span<const Setting> settings);
inline std::string spell(const Setting& setting) { return spell({&setting, 1}); }

// A remedy that names options. `format` has one placeholder, for the option or the settings, as in
// advise("leave it out with {}", Option::kSkip, name).
Remedy advise(std::string_view format, Option option, std::string value = {});
Remedy advise(std::string_view format, std::vector<Setting> settings);

}  // namespace nnferry

template <>
struct fmt::formatter<nnferry::Option> : fmt::formatter<fmt::string_view> {
  format_context::iterator format(nnferry::Option option, format_context& context) const;
};
