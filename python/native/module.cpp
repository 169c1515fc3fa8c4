#include <nanobind/stl/string_view.h>

#include "base/options.h"
#include "base/version.h"
#include "bindings.h"
#include "engine/lowering/lowering.h"
#include "errors.h"
#include "model.h"
#include "mxnet/to_onnx/translation.h"
#include "ops/core/registry.h"
#include "opset/legalize/alternatives.h"
#include "opset/rules.h"
#include "probe/model_traits.h"
#include "schema/schema.h"
#include "simplify/pass.h"
#include "target/catalog.h"

namespace nnferry::python {
namespace {

// Builds the lazy tables at import. Each is built under a lock, which a fork by another thread would leave
// held in the child.
void build_tables() {
  all_schemas();
  find_operator(nullptr);
  target::default_profile();
  target::onnxruntime_profile();
  opset::all_steps();
  opset::alternatives();
  opset::unblocking_forms();
  simplify::all_passes();
  mxnet::all_translations();
  engine::all_rules();
  engine::all_patterns();
  probe::probed_types();
}

}  // namespace
}  // namespace nnferry::python

NB_MODULE(_native, m) {
  using namespace nnferry::python;
  nnferry::set_spelling(nnferry::Spelling::kPython);
  build_tables();
  translate_errors();
  m.attr("__version__") = nnferry::program_version();
  bind_model(m);
  bind_pipelines(m);
  bind_session(m);
}
