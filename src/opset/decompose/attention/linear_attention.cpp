// LinearAttention as a recurrence over tokens: unrolled for short sequences, and a Scan otherwise.

#include <algorithm>

#include "opset/rules.h"
#include "opset/shared/attention.h"
#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

constexpr int64_t kMostUnrolledTokens = 16;

using Terms = std::vector<Term>;

// The state is [batch, heads, key size, value size].
struct Recurrence {
  // The inputs for one token, each [batch, heads, rows, size]. The update rate `beta`, if present, comes
  // last.
  enum Part : size_t { kQueries, kKey, kValue, kDecay };

  bool decays;
  bool uses_delta_rule;
  bool outputs_each_state;

  // Returns the next state, then the outputs for this token.
  Terms step(Term state, const Terms& token) const {
    const auto column = [](Term row) { return row.transpose({0, 1, 3, 2}); };
    if (decays) state = state * column(token[kDecay]);
    Term value = token[kValue];
    if (uses_delta_rule) value = (value - token[kKey].apply("MatMul", {state})) * token.back();
    state = state + column(token[kKey]) * value;
    Terms results = {state, token[kQueries].apply("MatMul", {state})};
    if (outputs_each_state) results.push_back(state);
    return results;
  }

  // The functions below return the last state, then the stacked per-token outputs. Sequences have their
  // tokens along the first axis.
  Terms unrolled(Term state, const Terms& sequences, int64_t length) const {
    std::vector<Terms> collected(outputs_each_state ? 2 : 1);
    for (int64_t position = 0; position < length; ++position) {
      Terms token;
      for (const Term sequence : sequences)
        token.push_back(sequence.gather(0, state.builder().integer(position)));
      const Terms results = step(state, token);
      state = results[0];
      for (size_t i = 0; i < collected.size(); ++i) collected[i].push_back(results[i + 1].unsqueeze({0}));
    }
    Terms results = {state};
    for (const Terms& parts : collected) results.push_back(concat(parts, 0));
    return results;
  }

  static Terms without_tokens(Rewrite& r, Term state, Term queries) {
    const Term outputs = size_list(r, {queries.sizes(0, 4), state.size(3)}).apply("ConstantOfShape");
    return {state, outputs, state.unsqueeze({0}).slice(0, 0, 0)};
  }

  Terms scanned(Rewrite& r, Term state, const Terms& sequences) const {
    const auto body = r.subgraph("token", [&](Builder& b) {
      const auto input = [&](const std::string& name, const Shape& shape) {
        return Term(b, b.input(r.graph().fresh_name(name), Fact::tensor(state.dtype(), shape)));
      };
      const Term before = input("state", state.shape());
      Terms token;
      for (const Term sequence : sequences) token.push_back(input("token", part_of(sequence.shape(), 1, 5)));
      Terms results = step(before, token);
      if (outputs_each_state) results.back() = results.back().apply("Identity");
      return Values(results.begin(), results.end());
    });
    Values inputs(sequences.begin(), sequences.end());
    inputs.insert(inputs.begin(), state);
    Terms results;
    for (Value* output : r.op_with_outputs(outputs_each_state ? 3 : 2, "Scan", inputs,
                                           {{"body", body}, {"num_scan_inputs", std::ssize(sequences)}}))
      results.push_back(r.term(output));
    return results;
  }
};

Values recurrent_attention(Rewrite& r, int64_t key_heads, int64_t heads) {
  const Recurrence recurrence = {r.has("decay"), r.has("beta"), r.wants(2)};
  const int64_t query_heads = r.integer("q_num_heads");
  const int64_t output_heads = std::max(query_heads, heads);
  const auto by_head = [&](const char* input, int64_t count) {
    return split_heads(widened(r.input(input)), count);
  };
  const auto by_token = [](Term split) { return split.transpose({2, 0, 1, 3}).unsqueeze({3}); };

  const Term keys = repeat_heads(by_head("key", key_heads), r.term(r.ints({heads})));
  const Term values = by_head("value", heads);
  const Term queries = repeat_heads(scaled_queries(by_head("query", query_heads), scale_unless_zero(r)),
                                    r.term(r.ints({output_heads})));
  Terms sequences = {
      queries.transpose({2, 0, 1, 3}).reshape({0, 0, heads, output_heads / heads, keys.size(3)}),
      by_token(keys), by_token(values)};
  if (recurrence.decays) sequences.push_back(by_token(by_head("decay", heads).apply("Exp")));
  if (recurrence.uses_delta_rule)
    sequences.push_back(widened(r.input("beta")).transpose({1, 0, 2}).unsqueeze({3, 4}));

  const std::optional<Term> past = r.optional_input("past_state");
  const Term state =
      past ? widened(*past)
           : size_list(r, {keys.sizes(0, 2), keys.size(3), values.size(3)}).apply("ConstantOfShape");
  const int64_t length = keys.dim(2).constant().value_or(INT64_MAX);
  const Terms results = length == 0                     ? Recurrence::without_tokens(r, state, sequences[0])
                        : length <= kMostUnrolledTokens ? recurrence.unrolled(state, sequences, length)
                                                        : recurrence.scanned(r, state, sequences);

  const auto by_batch = [](Term collected) { return collected.transpose({1, 0, 2, 3, 4}); };
  const DType type = r.input("query").dtype();
  const DType state_type = past ? past->dtype() : type;
  Values outputs = {by_batch(results[1]).reshape({0, 0, values.size(3) * output_heads}).cast(type),
                    results[0].cast(state_type)};
  if (recurrence.outputs_each_state) outputs.push_back(by_batch(results[2]).cast(state_type));
  return outputs;
}

Values linear_attention(Rewrite& r) {
  const int64_t key_heads = r.integer("kv_num_heads");
  return recurrent_attention(r, key_heads,
                             r.integer("v_num_heads") != 0 ? r.integer("v_num_heads") : key_heads);
}

// There, 'kv_num_heads' counts the heads of the values, and those of the keys are as large as the queries'.
Values microsoft_linear_attention(Rewrite& r) {
  if (r.flag("state_window")) unsupported("nnferry cannot decompose it with 'state_window'");
  const int64_t key_size = r.input("query").fixed_size(2) / r.integer("q_num_heads");
  return recurrent_attention(r, r.input("key").fixed_size(2) / key_size, r.integer("kv_num_heads"));
}

constexpr Decomposition kLinearAttentionDecompositions[] = {
    {"LinearAttention", linear_attention},
    {"LinearAttention", microsoft_linear_attention, "com.microsoft"},
};

}  // namespace

Decompositions linear_attention_decompositions() { return kLinearAttentionDecompositions; }

}  // namespace nnferry::opset
