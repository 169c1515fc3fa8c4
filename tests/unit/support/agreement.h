#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "engine/session.h"

namespace nnferry {

// A model from the text of its graph. An input whose name starts with "w" becomes a seeded weight; one that
// starts with "v" a positive one, fit for a variance.
std::shared_ptr<const Model> seeded_model(const std::string& graph, int opset = 17);

Tensor seeded(const Ints& shape);
// Seeded floats for each input that has no default. All sizes must be fixed.
Feeds seeded_feeds(const Model& model);

// The steps of a run: "> Conv+Relu < [Softmax]". > and < change to and from channels-last, and brackets mark
// a reference kernel.
std::string steps_of(const Session& session, const Feeds& feeds);

// The session gives the interpreter's outputs, up to rounding.
testing::AssertionResult agrees(const Session& session, const Model& model, const Feeds& feeds);

// The graph takes these steps, and agrees with the interpreter.
testing::AssertionResult runs_as(const std::string& steps, const std::string& graph, int opset = 17);

}  // namespace nnferry
