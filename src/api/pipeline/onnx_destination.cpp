#include "api/io/save_model.h"
#include "api/pipeline/destination.h"

namespace nnferry {
namespace {

class OnnxDestination final : public Destination {
 public:
  Verification save(Job& job, const Check& check, RewriteReport& report) override {
    report.opset = imported_opset(job.model().opsets).value_or(0);
    report.nodes = job.model().graph->node_count();
    Verification found;
    const auto accept = [&](Model& saved) {
      found = check(saved);
      return !found.divergence;
    };
    const std::vector<std::string> notes =
        save_if_accepted(job.model(), job.options.output_path, accept, job.external_data);
    found.notes.add_notes(notes);
    return found;
  }
};

}  // namespace

std::unique_ptr<Destination> onnx_destination(const Source& source, const RewriteOptions& options) {
  check_model_output(options.output_path, source, {options.samples.path, options.expected.path});
  return std::make_unique<OnnxDestination>();
}

}  // namespace nnferry
