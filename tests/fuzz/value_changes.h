#pragma once

// Changes to the leaves of a model: lists of integers, tensors, declared types and attributes.

#include "harness.h"
#include "ir/attribute.h"

namespace nnferry::fuzzing {

// Any but kUnknown, and mostly a common one.
DType some_dtype(Dice& dice);
// Small enough to allocate.
int64_t some_size(Dice& dice);
Tensor some_tensor(DType dtype, Dice& dice);
Attribute some_attribute(const AttributeSpec& spec, Dice& dice);

// Repeats or cuts the elements to fill the shape. Fails if that is large.
Tensor refilled(const Tensor& tensor, const Ints& shape);

void change(Tensor& tensor, Dice& dice);
void change(Type& type, Dice& dice);
void change(Attribute& attribute, Dice& dice);

}  // namespace nnferry::fuzzing
