#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string_view>

namespace nnferry {

// Succeeds if `action` throws an Error whose message contains `fragment`.
testing::AssertionResult fails_with(std::string_view fragment, const std::function<void()>& action);

}  // namespace nnferry
