#include "opset/shared/gates.h"

#include "base/text.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

using Activation = std::function<Term(Term)>;

// Distributes 'activation_alpha' and 'activation_beta' over the activations. Only those that take the
// parameter consume a value.
class ActivationReader {
 public:
  explicit ActivationReader(const Rewrite& r)
      : alphas_(r.reals("activation_alpha")), betas_(r.reals("activation_beta")) {}

  Activation next(const std::string& given) {
    const std::string name = lowercase(given);
    for (const char* plain : {"Relu", "Tanh", "Sigmoid", "Softsign", "Softplus"}) {
      if (name == lowercase(plain)) return standard(plain);
    }
    if (name == "leakyrelu") return standard("LeakyRelu", {{"alpha", take(alphas_, 0.01)}});
    if (name == "thresholdedrelu") return standard("ThresholdedRelu", {{"alpha", take(alphas_, 1)}});
    if (name == "elu") return standard("Elu", {{"alpha", take(alphas_, 1)}});
    if (name == "hardsigmoid")
      return standard("HardSigmoid", {{"alpha", take(alphas_, 0.2)}, {"beta", take(betas_, 0.5)}});
    if (name == "affine")
      return [alpha = take(alphas_, 1), beta = take(betas_, 0)](Term x) { return alpha * x + beta; };
    if (name != "scaledtanh") fail("activation {} is unknown", quote(given));
    return [alpha = take(alphas_, 1), beta = take(betas_, 1)](Term x) {
      return alpha * (beta * x).apply("Tanh");
    };
  }

 private:
  static Activation standard(const char* op_type, const Attributes& attributes = {}) {
    return [=](Term x) { return x.apply(op_type, {}, attributes); };
  }

  static double take(std::vector<double>& values, double fallback) {
    if (values.empty()) return fallback;
    const double first = values.front();
    values.erase(values.begin());
    return first;
  }

  std::vector<double> alphas_;
  std::vector<double> betas_;
};

}  // namespace

Gates::Gates(Rewrite& r, int64_t direction, int64_t hidden,
             const std::vector<std::string>& default_activations)
    : r_(r), direction_(direction), hidden_(hidden) {
  const std::vector<std::string> stated = r.texts("activations");
  const size_t each = default_activations.size();
  ActivationReader reader(r);
  // Those of an earlier direction are read too, since they consume parameters.
  for (size_t i = 0; i < (direction + 1) * each; ++i)
    activations_.push_back(reader.next(i < stated.size() ? stated[i] : default_activations[i % each]));
  activations_.erase(activations_.begin(), activations_.end() - std::ssize(default_activations));
  for (int64_t gate = 0; gate < 3 && r.has("P"); ++gate) peepholes_.push_back(part(own("P"), gate, gate + 1));
}

Term Gates::own(std::string_view input) const {
  return r_.input(input).gather(0, index_constant(r_, direction_));
}

Term Gates::part(Term x, int64_t first_gate, int64_t end_gate) const {
  return x.slice(-1, first_gate * hidden_, end_gate * hidden_);
}

Term Gates::activate(size_t which, Term x) const {
  if (r_.has("clip")) x = x.apply("Clip", {x.like(-r_.real("clip")), x.like(r_.real("clip"))});
  return activations_[which](x);
}

std::vector<Term> Gates::lstm(Term sums, Term c) const {
  const auto gate = [&](int64_t index) {
    const Term sum = part(sums, index, index + 1);
    return activate(0, peepholes_.empty() ? sum : sum + c * peepholes_[index]);
  };
  const Term input = gate(0);
  const Term kept = (r_.flag("input_forget") ? 1 - input : gate(2)) * c;
  c = kept + input * activate(1, part(sums, 3, 4));
  const Term output = gate(1);
  return {output * activations_[2](c), c};
}

}  // namespace nnferry::opset
