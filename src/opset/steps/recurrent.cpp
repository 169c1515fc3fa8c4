// RNN, GRU and LSTM.

#include "opset/rules.h"

namespace nnferry::opset {
namespace {

// The schema of GRU-1 misspells the default direction, so it is made explicit.
void state_direction(Rewrite& r) {
  if (!r.has("direction")) r.set({"direction", std::string("forward")});
}

// The attribute only said whether the first output may be omitted.
void drop_output_sequence(Rewrite& r) { r.drop("output_sequence"); }

void put_time_first(Rewrite& r) {
  const bool batch_first = r.flag("layout");
  r.drop("layout");
  if (!batch_first) return;
  for (const char* name : {"X", "initial_h", "initial_c"}) {
    if (const std::optional<Term> input = r.optional_input(name))
      r.set_input(name, input->transpose({1, 0, 2}));
  }
  Values outputs = r.stepped();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] != nullptr)
      outputs[i] = r.term(outputs[i]).transpose(i == 0 ? Ints{2, 0, 1, 3} : Ints{1, 0, 2});
  }
  r.replace_with(outputs);
}

constexpr Step kRecurrentSteps[] = {
    {"GRU", 3, state_direction},           {"GRU", 7, drop_output_sequence},
    {"GRU", 14, nullptr, put_time_first},  {"LSTM", 7, drop_output_sequence},
    {"LSTM", 14, nullptr, put_time_first}, retyped("LSTM", 22),
    {"RNN", 7, drop_output_sequence},      {"RNN", 14, nullptr, put_time_first},
};

}  // namespace

Steps recurrent_steps() { return kRecurrentSteps; }

}  // namespace nnferry::opset
