#pragma once

// The options that several commands take.

#include <CLI/CLI.hpp>
#include <functional>
#include <optional>
#include <string>

#include "api/commands/probe.h"
#include "api/commands/rewrite.h"
#include "engine/precision.h"

namespace nnferry::cli {

// A check of a whole number that says what would work.
std::function<std::string(const std::string&)> number_between(int64_t lowest, int64_t highest);

void add_model_output(CLI::App& command, std::string& path, const std::string& formats);
void add_samples(CLI::App& command, std::string& path, const std::string& purpose);
// --resize, --mean, --std, --pixel-max and --bgr.
void add_picture_options(CLI::App& command, PictureOptions& options);
void add_tolerance(CLI::App& command, std::optional<double>& tolerance);
void add_threads(CLI::App& command, int& threads);
std::string check_target(const std::string& text);  // a complaint, or empty
void add_target(CLI::App& command, std::string& target, const std::string& purpose);
void add_python(CLI::App& command, std::string& path);
// --probe, which is returned, and the options that go with it.
CLI::Option* add_probe(CLI::App& command, ProbeOptions& options);

CLI::Option* add_precision(CLI::App& command, EnginePrecision& precision);

// Those that change what the model takes and gives, such as --layout.
void add_edits(CLI::App& command, edits::Options& options);
// Those that say how a result is verified, such as --inputs.
void add_checks(CLI::App& command, RewriteOptions& options);
// Those of `convert`, `simplify` and `extract`.
void add_rewrite_options(CLI::App& command, RewriteOptions& options);

}  // namespace nnferry::cli
