#pragma once

// Functions that ONNX lacks, written with those that it has. Two operands have one type, and broadcast.

#include <functional>

#include "rewrite/term.h"

namespace nnferry::mxnet {

using BinaryFormula = std::function<Term(Term, Term)>;

BinaryFormula standard(const char* op_type);  // that ONNX operator

// These give bool.
BinaryFormula logical(const char* op_type);  // treats any nonzero number as true
Term is_nonzero(Term x);
Term differs(Term a, Term b);
Term at_least(Term a, Term b);
Term at_most(Term a, Term b);
inline Term both(Term a, Term b) { return binary("And", a, b); }
inline Term either(Term a, Term b) { return binary("Or", a, b); }
inline Term negated(Term a) { return a.apply("Not"); }

// These take floats.
Term truncated(Term x);
Term rounded_ties_away(Term x);
Term rounded_ties_down(Term x);
Term log_of_one_plus(Term x);
Term exp_minus_one(Term x);
Term log_sigmoid(Term x);
Term cube_root(Term x);
Term hypotenuse(Term a, Term b);
Term inverse_erf(Term x);
Term log_gamma(Term x);
Term gamma_function(Term x);

Term clamped(Term x, Term low, Term high);
// Has the sign of the divisor, and is 0 where the divisor is 0.
Term floored_remainder(Term a, Term b);

// The indices 0, 1, ... of an axis, as int64.
Term indices_along(Term x, int64_t axis);
// Widens float16, in which squares and long sums overflow.
Term at_least_float32(Term x);

}  // namespace nnferry::mxnet
