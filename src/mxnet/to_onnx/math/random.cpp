// Samplers. They keep MXNet's distributions, but not its sequence of numbers.

#include <algorithm>
#include <utility>

#include "mxnet/to_onnx/math/distributions.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

struct Distribution {
  Term (*draw)(Term like, const Parameters&);
  std::vector<std::pair<const char*, double>> defaults;
};

void note_randomness(MxNode& n) {
  n.ignore({"ctx"});
  n.note("the model draws random numbers: they follow MXNet's distributions, but not its sequence");
}

Term drawn_with_attributes(MxNode& n, const Distribution& distribution, Term like) {
  note_randomness(n);
  Builder& b = like.builder();
  Parameters parameters;
  for (const auto& [name, fallback] : distribution.defaults)
    parameters.emplace_back(b, b.scalar(n.real(name, fallback), DType::kFloat));
  return distribution.draw(like, parameters);
}

Term zeros_of(Term sizes) { return sizes.apply("ConstantOfShape"); }

Term zeros_of_declared_shape(Builder& b, MxNode& n) {
  const Ints sizes = n.tuple("shape");
  if (sizes.empty() || std::ranges::min(sizes) < 1)
    unsupported("its shape {} is incomplete; give every size, or use the sampler's _like form",
                to_string(sizes));
  return zeros_of({b, b.ints(sizes)});
}

Translate of_declared_shape(const Distribution& distribution) {
  return [=](Builder& b, MxNode& n) -> Value* {
    const DType dtype = n.dtype("dtype").value_or(DType::kFloat);
    return drawn_with_attributes(n, distribution, zeros_of_declared_shape(b, n)).cast(dtype);
  };
}

Translate like_input(const Distribution& distribution) {
  return [=](Builder& b, MxNode& n) -> Value* {
    const Term x(b, n.input(0));
    return drawn_with_attributes(n, distribution, x).cast(x.dtype());
  };
}

// `shape` samples for each element of the inputs, which are the parameters.
Translate per_element(const Distribution& distribution) {
  return [=](Builder& b, MxNode& n) -> Value* {
    note_randomness(n);
    const Term first(b, n.input(0));
    const Ints counts = n.tuple("shape");
    Parameters parameters;
    for (size_t position = 0; position < distribution.defaults.size(); ++position) {
      const Term parameter(b, n.input(position));
      unify(first.shape(), parameter.shape(), "the shapes of its inputs");
      parameters.push_back(parameter.cast(DType::kFloat).unsqueeze(iota(std::ssize(counts), first.rank())));
    }
    const Term like = counts.empty()
                          ? parameters[0]
                          : zeros_of(size_list(b, {first.sizes(0, first.rank()), Term(b, b.ints(counts))}));
    return distribution.draw(like, parameters).cast(n.dtype("dtype").value_or(DType::kFloat));
  };
}

Value* random_integers(Builder& b, MxNode& n) {
  note_randomness(n);
  const int64_t low = n.integer("low");
  const double count = n.real("high") - n.real("low");
  if (count < 1 || count > 1e12)
    unsupported("it draws from {} integers; nnferry translates 1 to 10^12", count);
  const Term noise = zeros_of_declared_shape(b, n).apply("RandomUniformLike", {},
                                                         {{"dtype", static_cast<int>(DType::kDouble)}});
  const Term offset = (noise * count).cast(DType::kInt64);
  return (offset + Term(b, b.integer(low))).cast(n.dtype("dtype").value_or(DType::kInt32));
}

NodeOutputs multinomial(Builder& b, MxNode& n) {
  note_randomness(n);
  const Term x(b, n.input(0));
  Ints counts = n.tuple("shape");
  if (counts.empty() && x.rank() == 1) counts = {1};
  const Term log_chances = x.cast(DType::kFloat).reshape({-1, x.size(-1)}).apply("Log");
  const Term drawn = log_chances.apply("Multinomial", {}, {{"sample_size", element_count(counts)}});
  const Term sizes = size_list(b, {x.sizes(0, x.rank() - 1), Term(b, b.ints(counts))});
  const Term classes = drawn.reshape({sizes}).cast(n.dtype("dtype").value_or(DType::kInt32));
  if (!n.flag("get_prob")) return {classes};
  NodeOutputs outputs(classes, "output0");
  const Term of_drawn = log_chances.apply("GatherElements", {drawn}, {{"axis", 1}});
  outputs.push_back({of_drawn.reshape({sizes}).cast(x.dtype()), "output1"});
  return outputs;
}

Value* dropout(Builder& b, MxNode& n) {
  n.ignore({"p", "axes", "cudnn_off"});
  const Term x(b, n.input(0));
  if (n.choice("mode", {"training", "always"}, "training") == "training") return x;
  const double keep = 1 - n.real("p", 0.5);
  if (keep == 1) return x;
  note_randomness(n);
  // The mask is shared along `axes`.
  Term like = x;
  for (const int64_t axis : normalize_axes(n.tuple("axes"), x.rank())) like = like.slice(axis, 0, 1);
  return x * ((uniform_noise(like) < keep).cast(x.dtype()) / keep);
}

}  // namespace

Translations random_translations() {
  const Distribution uniforms = {draw_uniform, {{"low", 0}, {"high", 1}}};
  const Distribution normals = {draw_normal, {{"loc", 0}, {"scale", 1}}};
  const Distribution exponentials = {draw_exponential, {{"lam", 1}}};
  const Distribution gammas = {draw_gamma, {{"alpha", 1}, {"beta", 1}}};
  const Distribution poissons = {draw_poisson, {{"lam", 1}}};
  const Distribution binomials = {draw_negative_binomial, {{"k", 1}, {"p", 1}}};
  const Distribution generalized = {draw_generalized_negative_binomial, {{"mu", 1}, {"alpha", 1}}};
  return {
      {"Dropout", dropout, expects_its_output},
      {"_random_exponential", of_declared_shape(exponentials)},
      {"_random_exponential_like", like_input(exponentials), expects_its_output},
      {"_random_gamma", of_declared_shape(gammas)},
      {"_random_gamma_like", like_input(gammas), expects_its_output},
      {"_random_generalized_negative_binomial", of_declared_shape(generalized)},
      {"_random_generalized_negative_binomial_like", like_input(generalized), expects_its_output},
      {"_random_negative_binomial", of_declared_shape(binomials)},
      {"_random_negative_binomial_like", like_input(binomials), expects_its_output},
      {"_random_normal", of_declared_shape(normals)},
      {"_random_normal_like", like_input(normals), expects_its_output},
      {"_random_poisson", of_declared_shape(poissons)},
      {"_random_poisson_like", like_input(poissons), expects_its_output},
      {"_random_randint", random_integers},
      {"_random_uniform", of_declared_shape(uniforms)},
      {"_random_uniform_like", like_input(uniforms), expects_its_output},
      {"_sample_exponential", per_element(exponentials)},
      {"_sample_gamma", per_element(gammas)},
      {"_sample_generalized_negative_binomial", per_element(generalized)},
      {"_sample_multinomial", multinomial},
      {"_sample_negative_binomial", per_element(binomials)},
      {"_sample_normal", per_element(normals)},
      {"_sample_poisson", per_element(poissons)},
      {"_sample_uniform", per_element(uniforms)},
  };
}

}  // namespace nnferry::mxnet
