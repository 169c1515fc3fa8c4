#include "engine/session.h"

#include <mutex>

#include "engine/stage_cache.h"
#include "engine/workspace.h"
#include "interp/feeds.h"

namespace nnferry {

using engine::Profile;
using engine::StageCache;
using engine::Workspace;

class Session::State {
 public:
  State(std::shared_ptr<const Model> model, SessionOptions options)
      : model_(std::move(model)), pool_(options.threads), interpreter_(*model_), usual_(compile({})) {}

  int threads() const { return pool_.threads(); }

  std::vector<Datum> run(const Feeds& feeds, Profile* profile) {
    check_feeds(*model_, feeds);
    const std::shared_ptr<StageCache> stages = stages_for(feeds);
    // A run that fails drops its workspace, with whatever that holds.
    std::unique_ptr<Workspace> workspace = take_workspace();
    workspace->begin(stages->program().constants, feeds);
    for (size_t next = 0; next < stages->program().operations.size();) {
      next = advance(*stages, next, *workspace, profile);
    }

    std::vector<Datum> outputs;
    for (const Port& port : model_->graph->outputs()) outputs.push_back(workspace->get(port.value));
    for (const Port& port : model_->graph->outputs()) workspace->release(port.value);
    const std::lock_guard lock(workspaces_mutex_);
    idle_workspaces_.push_back(std::move(workspace));
    return outputs;
  }

 private:
  std::shared_ptr<StageCache> compile(const Values& overridden) const {
    return std::make_shared<StageCache>(engine::compile(*model_->graph, interpreter_, overridden));
  }

  // Feeding an input that has a default makes it stop being a constant, which takes another program.
  std::shared_ptr<StageCache> stages_for(const Feeds& feeds) {
    Values overridden;
    for (const Port& port : model_->graph->inputs()) {
      if (port.value->has_initializer() && find_named(feeds, port.value->name()))
        overridden.push_back(port.value);
    }
    if (overridden.empty()) return usual_;
    const std::lock_guard lock(overriding_mutex_);
    if (overridden != overridden_) {
      overriding_ = compile(overridden);
      overridden_ = std::move(overridden);
    }
    return overriding_;
  }

  std::unique_ptr<Workspace> take_workspace() {
    const std::lock_guard lock(workspaces_mutex_);
    if (idle_workspaces_.empty()) return std::make_unique<Workspace>();
    std::unique_ptr<Workspace> workspace = std::move(idle_workspaces_.back());
    idle_workspaces_.pop_back();
    return workspace;
  }

  // Runs the stage that starts at operation `first`, or else that operation on the reference kernels. Returns
  // the position of the next operation.
  size_t advance(StageCache& stages, size_t first, Workspace& workspace, Profile* profile) {
    const std::vector<engine::Operation>& operations = stages.program().operations;
    const auto lookup = [&](const Value* value) -> const Datum& { return workspace.get(value); };
    const auto stage = stages.stage_at(first, lookup);
    size_t end = first + 1;
    if (stage->end > first) {
      workspace.run_stage(*stage, pool_, profile);
      end = stage->end;
    } else {
      for (const Node* node : operations[first].nodes) workspace.run_reference(*node, interpreter_, profile);
    }
    for (size_t position = first; position < end; ++position) {
      for (const Value* value : operations[position].last_uses) workspace.release(value);
    }
    return end;
  }

  const std::shared_ptr<const Model> model_;
  runtime::ThreadPool pool_;
  const Interpreter interpreter_;
  const std::shared_ptr<StageCache> usual_;

  std::mutex overriding_mutex_;
  Values overridden_;
  std::shared_ptr<StageCache> overriding_;

  std::mutex workspaces_mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_workspaces_;
};

Session::Session(std::shared_ptr<const Model> model, SessionOptions options)
    : state_(std::make_unique<State>(std::move(model), options)) {}

Session::~Session() = default;
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;

std::vector<Datum> Session::run(const Feeds& feeds) const { return state_->run(feeds, nullptr); }

std::vector<StepProfile> Session::profile(const Feeds& feeds) const {
  Profile profile;
  state_->run(feeds, &profile);
  return profile;
}

int Session::threads() const { return state_->threads(); }

}  // namespace nnferry
