#include "engine/session.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "arrays.h"
#include "base/error.h"
#include "base/random_seed.h"
#include "base/text.h"
#include "bindings.h"
#include "interruptible.h"
#include "kernels/simd/instruction_set.h"
#include "model.h"
#include "session_ports.h"
#include "session_weights.h"
#include "text.h"

namespace nnferry::python {
namespace {

int forks_so_far = 0;

struct RunControl {
  std::atomic<bool> terminate = false;
};

// An engine session that knows whether it can be trusted after a fork. The GIL guards its counts.
class Engine {
 public:
  explicit Engine(Session session) : session_(std::make_unique<Session>(std::move(session))) {}
  ~Engine() {
    if (is_broken_by_fork()) static_cast<void>(session_.release());
  }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // True in a child that was forked during a run. The running thread does not exist there, and may have left
  // locks held and work half done.
  bool is_broken_by_fork() const { return runs_under_way_ > 0 && forks_at_last_run_ != forks_so_far; }

  std::vector<Datum> run(const Feeds& feeds, const RunControl* control) {
    forks_at_last_run_ = forks_so_far;
    ++runs_under_way_;
    const std::unique_ptr<int, void (*)(int*)> ending(&runs_under_way_, [](int* runs) { --*runs; });
    try {
      return run_interruptibly([&] {
        std::optional<InterruptScope> scope;
        if (control != nullptr) scope.emplace([control] { return control->terminate.load(); });
        return session_->run(feeds);
      });
    } catch (const Interrupted&) {
      fail("the run was stopped, since `terminate` is set in its RunOptions");
    }
  }

 private:
  std::unique_ptr<Session> session_;
  int runs_under_way_ = 0;
  int forks_at_last_run_ = 0;
};

class PythonSession {
 public:
  PythonSession(const PythonModel& model, int threads, int64_t max_memory, bool in_bfloat16)
      : model_(model.model),
        options_{threads, max_memory, in_bfloat16 ? EnginePrecision::kBfloat16 : EnginePrecision::kFloat32} {
    compile();
  }

  const Model& model() const { return *model_; }

  nb::list run(nb::handle output_names, const nb::dict& values, const RunControl* control) {
    const std::vector<size_t> wanted = positions_of(output_names);
    const Feeds feeds = to_feeds(values, inputs_);
    if (engine_->is_broken_by_fork()) compile();
    const std::shared_ptr<Engine> engine = engine_;
    const std::vector<Datum> outputs = engine->run(feeds, control);

    CacheExporter caches;
    nb::list results;
    if (wanted.empty()) {
      for (const Datum& output : outputs) results.append(to_python(output, caches));
    }
    for (const size_t position : wanted) results.append(to_python(outputs[position], caches));
    return results;
  }

 private:
  void compile() {
    engine_ = std::make_shared<Engine>(run_interruptibly([&] { return Session(model_, options_); }));
  }

  std::vector<size_t> positions_of(nb::handle names) const {
    std::vector<size_t> positions;
    if (names.is_none()) return positions;
    if (nb::isinstance<nb::str>(names)) throw nb::type_error("output_names is a list of names, or None");
    for (const nb::handle name : names) positions.push_back(position_of(from_text(name)));
    return positions;
  }

  size_t position_of(const std::string& name) const {
    const std::vector<Port>& ports = model_->graph->outputs();
    const auto port = std::ranges::find_if(ports, [&](const Port& p) { return p.value->name() == name; });
    if (port != ports.end()) return port - ports.begin();
    std::vector<std::string> names;
    names.reserve(ports.size());
    for (const Port& output : ports) names.push_back(quote(output.value->name()));
    fail("there is no output {}; the model gives {}", quote(name), join(names));
  }

  std::shared_ptr<const Model> model_;
  DeclaredInputs inputs_{*model_};
  SessionOptions options_;
  std::shared_ptr<Engine> engine_;
};

}  // namespace

void bind_session(nb::module_& m) {
  pthread_atfork(nullptr, nullptr, [] { ++forks_so_far; });

  m.def("with_own_weights", [](const PythonModel& given) {
    return PythonModel{run_interruptibly([&] { return with_own_weights(*given.model); }),
                       given.is_translation};
  });

  m.def("set_seed", [](int64_t seed) { set_random_seed(seed); });
  m.def("why_no_bfloat16", [] { return kernels::dot_products().bfloat16 ? "" : kNoBfloat16; });

  nb::class_<RunControl>(m, "RunControl")
      .def(nb::init<>())
      .def_prop_rw(
          "terminate", [](const RunControl& control) { return control.terminate.load(); },
          [](RunControl& control, bool terminate) { control.terminate = terminate; });

  nb::class_<PythonSession>(m, "Session")
      .def(nb::init<const PythonModel&, int, int64_t, bool>())
      .def("run", &PythonSession::run, nb::arg().none(), nb::arg(), nb::arg().none())
      .def("inputs", [](const PythonSession& session) { return describe_inputs(session.model(), false); })
      .def("defaults", [](const PythonSession& session) { return describe_inputs(session.model(), true); })
      .def("outputs", [](const PythonSession& session) { return describe_outputs(session.model()); })
      .def("metadata", [](const PythonSession& session) { return describe_metadata(session.model()); });
}

}  // namespace nnferry::python
