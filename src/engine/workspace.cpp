#include "engine/workspace.h"

#include <chrono>

#include "base/text.h"

namespace nnferry::engine {
namespace {

template <class Work>
double milliseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

int64_t floats_for(int64_t bytes) { return kernels::divide_up(bytes, sizeof(float)); }

Tensor tensor_over(std::shared_ptr<const void> owner, const void* buffer, const Stage::Result& result) {
  const std::string_view bytes(static_cast<const char*>(buffer) + result.slot.offset,
                               element_count(result.shape) * byte_width(result.dtype));
  return Tensor::from_bytes(result.dtype, result.shape, {std::move(owner), bytes});
}

}  // namespace

void Workspace::begin(const Constants& constants, const Feeds& feeds) {
  constants_ = &constants;
  feeds_ = &feeds;
}

const Datum& Workspace::get(const Value* value) const {
  if (const Datum* constant = constants_->find(value)) return *constant;
  if (value->producer()) return computed_.at(value);
  const Datum* fed = find_named(*feeds_, value->name());
  if (!fed) fail("{} is given no value", quote(value->name()));
  return *fed;
}

// The entry stays, so that the next run need not allocate it.
void Workspace::release(const Value* value) {
  if (const auto entry = computed_.find(value); entry != computed_.end()) entry->second = {};
}

void Workspace::run_stage(const Stage& stage, runtime::ThreadPool& pool, Profile* profile) {
  const runtime::Memory memory = prepare_memory(stage, pool.threads());
  for (size_t position = 0; position < stage.plan.steps.size(); ++position) {
    const runtime::Step& step = stage.plan.steps[position];
    const auto execute = [&] { step.kernel.run({step, memory, pool}); };
    if (profile) {
      const Stage::Label& label = stage.labels[position];
      const runtime::Description kernel = step.kernel.describe();
      profile->push_back({label.node, label.op, kernel.name, milliseconds_of(execute), kernel.flops, false});
    } else {
      execute();
    }
  }
  keep_results(stage);
}

void Workspace::run_reference(const Node& node, const Interpreter& interpreter, Profile* profile) {
  std::vector<Datum> results;
  const auto evaluate = [&] {
    results = interpreter.run_node(node, [this](const Value* v) { return get(v); });
  };
  if (profile) {
    profile->push_back({display_name(node), node.op_type, "reference", milliseconds_of(evaluate), 0, true});
  } else {
    evaluate();
  }
  for (size_t position = 0; position < results.size(); ++position) {
    if (const Value* output = node.output(position)) computed_[output] = std::move(results[position]);
  }
}

runtime::Memory Workspace::prepare_memory(const Stage& stage, int threads) {
  const runtime::Plan& plan = stage.plan;
  const int64_t floats = floats_for(plan.arena_size + threads * plan.task_scratch);
  if (arena_.size() < floats) arena_ = kernels::FloatBuffer(floats);
  input_addresses_.clear();
  for (const Stage::Input& input : stage.inputs) {
    const bool has_bytes = input.dtype != DType::kUnknown && input.dtype != DType::kString;
    input_addresses_.push_back(has_bytes ? get(input.value).tensor().bytes().data() : nullptr);
  }
  output_addresses_.clear();
  for (const int64_t size : stage.output_sizes) {
    output_buffers_.push_back(std::make_shared<kernels::FloatBuffer>(floats_for(size)));
    output_addresses_.push_back(output_buffers_.back()->data());
  }
  auto* arena = reinterpret_cast<std::byte*>(arena_.data());
  return {arena,           plan.buffers, input_addresses_,        output_addresses_,
          stage.constants, stage.lazy,   arena + plan.arena_size, plan.task_scratch};
}

void Workspace::keep_results(const Stage& stage) {
  using Space = runtime::Slot::Space;
  for (const Stage::Result& result : stage.results) {
    const int64_t index = result.slot.index;
    Datum& kept = computed_[result.value];
    if (result.known) {
      kept = *result.known;
    } else if (result.slot.space == Space::kOutput) {
      kept = tensor_over(output_buffers_[index], output_addresses_[index], result);
    } else if (result.slot.space == Space::kConstant) {
      kept = tensor_over(stage.owners[index], stage.constants[index], result);
    } else {
      const auto input = std::make_shared<const Datum>(get(stage.inputs[index].value));
      kept = tensor_over(input, input_addresses_[index], result);
    }
  }
  output_buffers_.clear();
}

}  // namespace nnferry::engine
