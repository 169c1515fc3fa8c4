#include "api/io/save_model.h"
#include "api/pipeline/destination.h"
#include "base/interrupt.h"
#include "base/process/signal_hold.h"

namespace nnferry {
namespace {

class OnnxDestination final : public Destination {
 public:
  Verification save(Job& job, const Check& check, RewriteReport& report) override {
    report.opset = imported_opset(job.model().opsets).value_or(0);
    report.nodes = job.model().graph->node_count();
    const std::string& path = job.options.output_path;
    if (path.empty()) return check(job.model());

    Verification found;
    const auto accept = [&](Model& saved) {
      // Signals are deferred while a temporary file has a name, so stop verifying when one arrives.
      const InterruptScope signals(SignalHold::is_signal_waiting);
      found = check(saved);
      return !found.divergence;
    };
    try {
      const std::vector<std::string> notes = save_model(job.model(), path, accept, job.external_data);
      found.notes.add_notes(notes);
    } catch (const Interrupted&) {
      throw;  // catching it ensures that the stack unwinds and the file is removed
    }
    return found;
  }
};

}  // namespace

std::unique_ptr<Destination> onnx_destination(const Source& source, const RewriteOptions& options) {
  check_model_output(options.output_path, source, {options.samples.path, options.expected.path});
  return std::make_unique<OnnxDestination>();
}

}  // namespace nnferry
