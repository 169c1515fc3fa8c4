#include "engine/session.h"

#include <algorithm>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "engine/exec/profiling.h"
#include "engine/exec/workspace.h"
#include "engine/prepare/prepare.h"
#include "interp/feeds.h"
#include "kernels/simd/instruction_set.h"

namespace nnferry {
namespace {

using engine::Workspace;

// A compiled main graph, with a pool of workspaces, one for each concurrent run.
class Runner {
 public:
  Runner(const Graph& graph, const Interpreter& interpreter, const Values& overridden,
         runtime::ThreadPool& pool, EnginePrecision precision)
      : graph_(graph, interpreter, overridden,
               engine::Constants(std::make_shared<engine::WeightStore>(precision))),
        pool_(pool) {}

  // A run that fails drops its workspace, with whatever that holds.
  std::vector<Datum> run(const Feeds& feeds, Profile* profile) {
    std::unique_ptr<Workspace> workspace = take_workspace();
    std::vector<Datum> outputs = workspace->run(feeds, profile);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(workspace));
    return outputs;
  }

 private:
  std::unique_ptr<Workspace> take_workspace() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return std::make_unique<Workspace>(graph_, pool_);
    std::unique_ptr<Workspace> workspace = std::move(idle_.back());
    idle_.pop_back();
    return workspace;
  }

  engine::CompiledGraph graph_;
  runtime::ThreadPool& pool_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace

class Session::State {
 public:
  State(std::shared_ptr<const Model> model, SessionOptions options)
      : model_(std::move(model)),
        pool_(options.threads),
        precision_(kernels::dot_products().bfloat16 ? options.precision : EnginePrecision::kFloat32),
        interpreter_(*model_),
        prepared_(engine::prepare(*model_, notes_)),
        prepared_interpreter_(prepared_ ? std::make_unique<Interpreter>(*prepared_) : nullptr),
        usual_(compile({})) {
    for (const Port& port : graph().inputs()) {
      if (port.value->has_initializer()) defaults_.emplace(port.value->name(), port.value);
    }
  }

  int threads() const { return pool_.threads(); }
  EnginePrecision precision() const { return precision_; }

  std::vector<Datum> run(const Feeds& feeds, Profile* profile) {
    check_feeds(*model_, feeds);
    if (profile) engine::add_notes(*profile, notes_);
    try {
      Values overridden = overridden_by(feeds);
      if (overridden.empty()) return usual_->run(feeds, profile);
      return runner_for(std::move(overridden))->run(feeds, profile);
    } catch (const Error& error) {
      if (!prepared_) throw;
      if (profile)
        profile->steps = {{.node = model_->graph->name,
                           .op = "(all)",
                           .kernel = "reference",
                           .reference = true,
                           .reason = engine::Decline::from(error).reason()}};
    }
    // The error may name a node that only the prepared copy has, or come from a limit of a decomposition. So
    // the interpreter runs the original model, and raises the error if there is one.
    return interpreter_.run(feeds);
  }

 private:
  const Graph& graph() const { return prepared_ ? *prepared_->graph : *model_->graph; }

  std::shared_ptr<Runner> compile(const Values& overridden) {
    return std::make_shared<Runner>(graph(), prepared_ ? *prepared_interpreter_ : interpreter_, overridden,
                                    pool_, precision_);
  }

  Values overridden_by(const Feeds& feeds) const {
    Values overridden;
    for (const NamedDatum& feed : feeds) {
      for (auto [entry, end] = defaults_.equal_range(feed.name); entry != end; ++entry)
        overridden.push_back(entry->second);
    }
    std::ranges::sort(overridden);  // so that the order of the feeds does not matter
    return overridden;
  }

  // Feeding an input that has a default makes it stop being a constant, which needs another compiled program.
  std::shared_ptr<Runner> runner_for(Values overridden) {
    const std::lock_guard lock(overriding_mutex_);
    if (overridden != overridden_) {
      overriding_ = compile(overridden);
      overridden_ = std::move(overridden);
    }
    return overriding_;
  }

  const std::shared_ptr<const Model> model_;
  runtime::ThreadPool pool_;
  const EnginePrecision precision_;
  const Interpreter interpreter_;
  engine::Notes notes_;  // of preparing
  const std::optional<Model> prepared_;
  const std::unique_ptr<const Interpreter> prepared_interpreter_;
  const std::shared_ptr<Runner> usual_;
  std::unordered_multimap<std::string_view, Value*> defaults_;  // the inputs that have one

  std::mutex overriding_mutex_;
  Values overridden_;
  std::shared_ptr<Runner> overriding_;
};

Session::Session(std::shared_ptr<const Model> model, SessionOptions options) : memory_(options.max_memory) {
  const MemoryScope scope(memory_);
  state_ = std::make_unique<State>(std::move(model), options);
}

Session::~Session() = default;
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;

std::vector<Datum> Session::run(const Feeds& feeds) const {
  const MemoryScope scope(memory_);
  return state_->run(feeds, nullptr);
}

Profile Session::profile(const Feeds& feeds) const {
  const MemoryScope scope(memory_);
  Profile profile;
  state_->run(feeds, &profile);
  return profile;
}

int Session::threads() const { return state_->threads(); }

EnginePrecision Session::precision() const { return state_->precision(); }

}  // namespace nnferry
