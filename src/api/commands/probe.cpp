#include "api/commands/probe.h"

#include <optional>

#include "base/files/atomic_file.h"
#include "base/options.h"
#include "target/profile_file.h"

namespace nnferry {

ProbeReport probe_runtime(const ProbeOptions& options) {
  if (options.python.empty()) {
    throw Error(ErrorKind::kBadInput, fmt::format("{} needs the real runtime", Option::kProbe),
                advise("name a Python that has it with {}", Option::kPython));
  }
  probe::require_probed_operators(options.operators);
  // A path that cannot be written fails now, and not after minutes.
  std::optional<AtomicFile> file;
  if (!options.output_path.empty()) file.emplace(options.output_path);

  RealRuntime runtime(options.runtime, options.python);
  probe::Measurement measurement = probe::measure(runtime, options.operators);
  if (file) {
    file->write(target::profile_text(measurement.profile));
    file->commit();
  }

  return {.profile = std::make_shared<target::Profile>(std::move(measurement.profile)),
          .output_path = options.output_path,
          .form_count = measurement.form_count,
          .failures = std::move(measurement.failures)};
}

}  // namespace nnferry
