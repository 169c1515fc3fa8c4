#include "engine/exec/workspace.h"

#include <algorithm>
#include <numeric>

#include "base/interrupt.h"
#include "base/text.h"
#include "engine/exec/profiling.h"
#include "ops/core/apply.h"

namespace nnferry::engine {
namespace {

Place place_of(const Stage::Label& label) {
  if (label.source) return label.source->place();
  return {fmt::format("node {} ({})", quote(label.node), printable(label.op)), label.node, label.op};
}

int64_t bytes_written(const Stage& stage, const runtime::Step& step) {
  int64_t most = 0;
  for (const runtime::Slot& slot : step.writes) {
    if (slot.space == runtime::Slot::Space::kOutput) most = std::max(most, stage.output_sizes[slot.index]);
    if (slot.space == runtime::Slot::Space::kArena)
      most = std::max(most, stage.plan.buffers[slot.index].size);
  }
  return most;
}

// A stage allocates the memory of all its steps at once, so a failure is reported at the step with the
// largest result.
Place place_of_largest_result(const Stage& stage) {
  const std::vector<runtime::Step>& steps = stage.plan.steps;
  const auto largest = std::ranges::max_element(
      steps, {}, [&](const runtime::Step& step) { return bytes_written(stage, step); });
  return largest == steps.end() ? Place() : place_of(stage.labels[largest - steps.begin()]);
}

double work_of(const Stage& stage) {
  double work = 0;
  for (const runtime::Step& step : stage.plan.steps) {
    work += kWorkOfAStep + step.kernel.describe().flops / 2 * kWorkOfAFastProduct +
            static_cast<double>(bytes_written(stage, step)) / sizeof(float);
  }
  return work;
}

// A decoder's weights push the plan out of every cache between two runs.
void prefetch_steps_after(const std::vector<runtime::Step>& steps, size_t position) {
  constexpr size_t kCacheLine = kernels::kFloatsPerCacheLine * sizeof(float);
  if (position + 2 >= steps.size()) return;
  __builtin_prefetch(steps[position + 1].reads.data());
  __builtin_prefetch(steps[position + 1].writes.data());
  for (size_t offset = 0; offset < sizeof(runtime::Step); offset += kCacheLine)
    __builtin_prefetch(reinterpret_cast<const char*>(&steps[position + 2]) + offset);
}

Tensor tensor_over(std::shared_ptr<const void> owner, const void* buffer, const Stage::Result& result) {
  const std::string_view bytes(static_cast<const char*>(buffer) + result.slot.offset, result.size);
  return Tensor::from_bytes(result.dtype, result.shape, {std::move(owner), bytes});
}

}  // namespace

Workspace::Workspace(CompiledGraph& graph, runtime::ThreadPool& pool)
    : graph_(graph),
      program_(graph.program()),
      pool_(pool),
      values_(program_.registers.size()),
      computed_(values_.size()),
      last_stages_(program_.operations.size()) {
  for (const auto& [value, index] : program_.registers) {
    if (program_.constants.find_deferred(value)) continue;
    const Datum* constant = program_.constants.find(value);
    values_[index] = constant ? constant : &computed_[index];
  }
}

std::vector<Datum> Workspace::run(const Feeds& feeds, Profile* profile) {
  // Backwards, since the first of two feeds of one name counts.
  for (auto feed = feeds.rbegin(); feed != feeds.rend(); ++feed) {
    values_[program_.inputs_by_name.at(feed->name)] = &feed->datum;
  }
  // A broken model may give two inputs one name.
  if (program_.inputs_by_name.size() < program_.inputs.size()) {
    for (const Program::Entry& input : program_.inputs)
      values_[input.index] = values_[program_.inputs_by_name.at(input.value->name())];
  }
  return run_operations(profile);
}

std::vector<Datum> Workspace::run(const Graph& body, std::vector<Datum> inputs) {
  require(inputs.size() <= body.inputs().size(), "its subgraph takes {} inputs, but is given {}",
          body.inputs().size(), inputs.size());
  std::unique_ptr<Workspace>& inner = bodies_[&body];
  if (!inner) inner = std::make_unique<Workspace>(graph_.body(body, inputs.size()), pool_);
  // Inputs that are not given stay omitted. Those with a default are constants, and not in this list.
  inputs.resize(inner->program_.inputs.size());
  for (size_t position = 0; position < inputs.size(); ++position) {
    inner->values_[inner->program_.inputs[position].index] = &inputs[position];
  }
  for (const Program::Entry& capture : inner->program_.captures)
    inner->values_[capture.index] = &get(capture.value);
  return inner->run_operations(profile_);
}

std::vector<Datum> Workspace::run_operations(Profile* profile) {
  spend_work(kWorkOfAStep);  // a loop's body may have no steps
  profile_ = profile;
  if (profile) add_notes(*profile, program_.notes);
  for (size_t next = 0; next < program_.operations.size();) {
    const Operation& operation = program_.operations[next];
    const Stage* stage = operation.has_bodies ? nullptr : &stage_at(next);
    if (stage && profile) add_notes(*profile, stage->notes);
    if (stage && stage->end > next) {
      try {
        run_stage(*stage);
      } catch (const TooCostly& costly) {
        throw costly.at(place_of_largest_result(*stage));
      }
      next = stage->end;
    } else {
      run_outside_stage(operation, stage);
      ++next;
    }
  }
  std::vector<Datum> outputs;
  outputs.reserve(program_.outputs.size());
  for (const Program::Output& output : program_.outputs) {
    if (output.can_move) {
      outputs.push_back(std::move(computed_[output.index]));
    } else {
      outputs.push_back(*values_[output.index]);
    }
  }
  return outputs;
}

const Stage& Workspace::stage_at(size_t first) {
  std::shared_ptr<const Stage>& stage = last_stages_[first];
  if (!stage || !stage->fits(values_)) stage = graph_.stage_at(first, values_);
  return *stage;
}

void Workspace::run_stage(const Stage& stage) {
  const runtime::Memory memory = prepare_memory(stage, stage.growth ? start_growing(*stage.growth) : 0);
  if (WorkBudget::is_set()) spend_work(work_of(stage));
  for (size_t position = 0; position < stage.plan.steps.size(); ++position) {
    poll_interrupt();
    prefetch_steps_after(stage.plan.steps, position);
    const runtime::Step& step = stage.plan.steps[position];
    const Stage::Label& label = stage.labels[position];
    const auto execute = [&] { step.kernel.run({step, memory, pool_}); };
    try {
      if (profile_) {
        const runtime::Description kernel = step.kernel.describe();
        const bool is_reference = std::string_view(kernel.name) == "reference";
        profile_->steps.push_back({label.node, label.op, kernel.name, 0, kernel.flops, is_reference,
                                   is_reference ? explain(*label.source, label.declines) : ""});
        profile_->steps.back().milliseconds = milliseconds_of(execute);
      } else {
        execute();
      }
    } catch (const Error& error) {
      throw error.at(place_of(label));
    } catch (const TooCostly& costly) {
      throw costly.at(place_of(label));
    }
  }
  keep_results(stage);
  for (const Register index : stage.released) computed_[index] = {};
}

runtime::Memory Workspace::prepare_memory(const Stage& stage, int64_t spare_rows) {
  const runtime::Plan& plan = stage.plan;
  const int64_t floats =
      kernels::divide_up(plan.arena_size + pool_.threads() * plan.task_scratch, sizeof(float));
  if (arena_.size() < floats) {
    arena_ = {};  // so that the old and the new one never exist together
    arena_charge_.release();
    arena_charge_.add(static_cast<double>(floats) * sizeof(float));
    arena_ = kernels::FloatBuffer(floats);
  }
  input_addresses_.clear();
  for (const Stage::Input& input : stage.inputs) {
    const bool has_bytes = input.dtype != DType::kUnknown && input.dtype != DType::kString;
    const Tensor* tensor = has_bytes ? &values_[input.index]->tensor() : nullptr;
    if (tensor && input.growing_axis) {
      input_addresses_.push_back(growing_memory_.padded(input_addresses_.size(), input, *tensor));
    } else {
      input_addresses_.push_back(tensor ? tensor->bytes().data() : nullptr);
    }
  }
  output_addresses_.clear();
  const double in_caches = stage.growth ? times(stage.growth->cache_bytes) : 0;
  require_memory(std::accumulate(stage.output_sizes.begin(), stage.output_sizes.end(), -in_caches));
  for (const int64_t size : stage.output_sizes) {
    const Stage::Cache* cache = stage.cache_in(output_addresses_.size());
    output_buffers_.push_back(cache ? nullptr : output_memory_.take(size));
    output_addresses_.push_back(cache ? growing_memory_.address_of(*cache) : output_buffers_.back().get());
  }
  auto* arena = reinterpret_cast<std::byte*>(arena_.data());
  return {arena,
          plan.buffers,
          input_addresses_,
          output_addresses_,
          stage.constants,
          stage.lazy.data(),
          stage.fallbacks,
          arena + plan.arena_size,
          plan.task_scratch,
          spare_rows};
}

void Workspace::keep_results(const Stage& stage) {
  using Space = runtime::Slot::Space;
  for (const Stage::Result& result : stage.results) {
    const int64_t buffer = result.slot.index;
    Datum& kept = computed_[result.index];
    if (result.known) {
      kept = *result.known;
    } else if (result.growing_axis) {
      kept = growing_memory_.tensor_of(*stage.cache_in(buffer), result);
    } else if (result.slot.space == Space::kOutput) {
      kept = tensor_over(output_buffers_[buffer], output_addresses_[buffer], result);
    } else if (result.slot.space == Space::kConstant) {
      kept = tensor_over(stage.owners[buffer], stage.constants[buffer], result);
    } else if (const Tensor& input = values_[stage.inputs[buffer].index]->tensor();
               input.dtype() == result.dtype && std::ssize(input.bytes()) == result.size) {
      kept = input.reshaped(result.shape);
    } else {
      kept = tensor_over(std::make_shared<const Tensor>(input), input_addresses_[buffer], result);
    }
  }
  output_buffers_.clear();
  growing_memory_.close();
}

// For a node with bodies, or whose outputs have no sizes before it has run. The second kind has a stage
// without steps, which tells why.
void Workspace::run_outside_stage(const Operation& operation, const Stage* empty_stage) {
  std::vector<Datum> results;
  if (profile_) {
    const Node& node = *operation.nodes.front();
    const size_t line = profile_->steps.size();
    if (empty_stage) {
      profile_->steps.push_back({display_name(node), node.op_type, "reference", 0, 0, true,
                                 explain(node, empty_stage->end_declines)});
    } else {
      profile_->steps.push_back({display_name(node), node.op_type, "control flow"});
    }
    const double milliseconds = milliseconds_of([&] { results = evaluate(operation); });
    const double in_bodies = merge_iterations(profile_->steps, line + 1);
    profile_->steps[line].milliseconds = milliseconds - in_bodies;
  } else {
    results = evaluate(operation);
  }
  keep_outputs(operation, std::move(results));
  for (const Register index : operation.last_uses) computed_[index] = {};
}

void Workspace::keep_outputs(const Operation& operation, std::vector<Datum> results) {
  for (size_t position = 0; position < operation.outputs.size(); ++position) {
    if (const Register index = operation.outputs[position]; index != kOmitted) {
      computed_[index] = std::move(results[position]);
    }
  }
}

// The branch that an If takes, if it has run before: the reference operator has then checked the node.
const Graph* Workspace::checked_branch(const Operation& operation) const {
  const Node& node = *operation.nodes.front();
  if (!operation.has_bodies || !node.schema || bodies_.empty() || !node.is("If")) return nullptr;
  if (operation.inputs.size() != 1) return nullptr;
  const Datum& condition = get(node.input(0), operation.inputs.front());
  if (condition.kind() != Kind::kTensor || condition.dtype() != DType::kBool ||
      condition.tensor().size() != 1)
    return nullptr;
  const Attribute* branch =
      node.attribute(condition.tensor().bytes().front() != 0 ? "then_branch" : "else_branch");
  const Graph* graph = branch && !branch->graphs.empty() ? branch->graphs.front().get() : nullptr;
  return bodies_.contains(graph) ? graph : nullptr;
}

std::vector<Datum> Workspace::evaluate(const Operation& operation) {
  const Node& node = *operation.nodes.front();
  if (const Graph* branch = checked_branch(operation)) {
    try {
      return run(*branch, {});
    } catch (const Error& error) {
      throw error.at(node.place());
    }
  }
  if (operation.has_bodies || !node.schema || is_worth_preparing(node)) {
    const auto value_of = [this](const Value* value) { return get(value); };
    return graph_.interpreter().run_node(node, value_of, {}, node.schema ? this : nullptr);
  }
  std::vector<Datum> inputs;
  inputs.reserve(operation.inputs.size());
  for (const Register index : operation.inputs) inputs.push_back(get(node.input(inputs.size()), index));
  return evaluate_node(node, inputs);
}

}  // namespace nnferry::engine
