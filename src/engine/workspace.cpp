#include "engine/workspace.h"

#include <chrono>

#include "base/text.h"
#include "runtime/execute.h"

namespace nnferry::engine {
namespace {

template <class Work>
double milliseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

Tensor tensor_over(const std::shared_ptr<kernels::FloatBuffer>& buffer, const Ints& shape) {
  const std::string_view bytes(reinterpret_cast<const char*>(buffer->data()), buffer->size() * sizeof(float));
  return Tensor::from_bytes(DType::kFloat, shape, {buffer, bytes});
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
  prepare_memory(stage);
  const runtime::Memory memory{arena_.data(), stage.plan.buffers, input_addresses_, output_addresses_,
                               constant_addresses_};
  for (size_t position = 0; position < stage.plan.steps.size(); ++position) {
    const runtime::Step& step = stage.plan.steps[position];
    const auto execute = [&] { runtime::execute(step, memory, pool); };
    if (profile) {
      const Stage::Label& label = stage.labels[position];
      profile->push_back({label.node, label.op, runtime::kernel_name(step.kernel), milliseconds_of(execute),
                          runtime::flops(step.kernel), false});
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

void Workspace::prepare_memory(const Stage& stage) {
  if (arena_.size() < stage.plan.arena_size) arena_ = kernels::FloatBuffer(stage.plan.arena_size);
  input_addresses_.clear();
  for (const Stage::Input& input : stage.inputs) {
    const char* bytes = input.shape ? get(input.value).tensor().bytes().data() : nullptr;
    input_addresses_.push_back(reinterpret_cast<const float*>(bytes));
  }
  output_addresses_.clear();
  for (const int64_t size : stage.output_sizes) {
    output_buffers_.push_back(std::make_shared<kernels::FloatBuffer>(size));
    output_addresses_.push_back(output_buffers_.back()->data());
  }
  constant_addresses_.clear();
  for (const Weights& weights : stage.constants) constant_addresses_.push_back(weights->data());
}

void Workspace::keep_results(const Stage& stage) {
  for (const Stage::Result& result : stage.results) {
    const int64_t index = result.slot.index;
    const bool written = result.slot.space == runtime::Slot::Space::kOutput;
    computed_[result.value] = written ? tensor_over(output_buffers_[index], result.shape)
                                      : get(stage.inputs[index].value).tensor().reshaped(result.shape);
  }
  output_buffers_.clear();
}

}  // namespace nnferry::engine
