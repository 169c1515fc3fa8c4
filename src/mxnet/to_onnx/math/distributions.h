#pragma once

// Each function draws float32 numbers in the shape of `like`. The parameters are float32, are in MXNet's
// order and broadcast to that shape.

#include <vector>

#include "rewrite/term.h"

namespace nnferry::mxnet {

using Parameters = std::vector<Term>;

Term uniform_noise(Term like);  // in [0, 1)

Term draw_uniform(Term like, const Parameters& bounds);
Term draw_normal(Term like, const Parameters& moments);
Term draw_exponential(Term like, const Parameters& rate);
Term draw_gamma(Term like, const Parameters& shape_and_scale);
Term draw_poisson(Term like, const Parameters& rate);
Term draw_negative_binomial(Term like, const Parameters& failures_and_chance);
Term draw_generalized_negative_binomial(Term like, const Parameters& mean_and_dispersion);

}  // namespace nnferry::mxnet
