#include "api/reports/quantize_page.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "api/reports/quantize_summary.h"
#include "base/text.h"
#include "base/version.h"

namespace nnferry {
namespace {

constexpr std::string_view kPageStyle =
#include "quantize_page.css.inc"
    ;

constexpr std::string_view kPageFrame = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<h1>{title}</h1>
{body}<footer>Written by nnferry {version}</footer>
</body>
</html>
)";

// Any bytes as the text of an element, or of an attribute in double quotes.
std::string html_text(std::string_view text) {
  std::string html;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("<>&\"").find(letter) != std::string_view::npos;
    html += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return html;
}

// Isolated, so that a name in a right-to-left script does not reorder its neighbours.
std::string html_name(std::string_view name) { return "<bdi>" + html_text(name) + "</bdi>"; }

std::string bar_length(double value, double full) {
  const double share = value / full;
  return fmt::format("{:.1f}%", std::isnan(share) ? 0 : 100 * std::clamp(share, 0.0, 1.0));
}

std::string html_bar(std::string_view kind, double value, double full, std::string_view label) {
  return fmt::format(R"(<div class="bar {}"><div><i style="width:{}"></i></div><span>{}</span></div>)", kind,
                     bar_length(value, full), label);
}

std::string share_text(double share) {
  if (share >= 100 || std::isnan(share)) return "&gt; 9999%";
  return fmt::format("{:.{}f}%", 100 * share, share < 0.0995 ? 1 : 0);
}

std::string html_card(std::string_view heading, std::string_view figure, std::string_view detail,
                      bool warns = false) {
  return fmt::format("<div class=\"{}\"><dt>{}</dt><dd><b>{}</b>{}</dd></div>\n",
                     warns ? "card warns" : "card", heading, html_text(figure), html_text(detail));
}

std::string summary_section(const QuantizeReport& report) {
  const Verdict verdict = report.verification.verdict();
  const std::string slower = slower_note(report);
  std::string html =
      fmt::format("<p class=\"aside\">{}; opset {}{}</p>\n", html_text(report.scheme), report.opset,
                  report.target.empty() ? "" : "; for " + html_name(report.target));
  if (!slower.empty())
    html += "<p id=\"slower\" class=\"warns\"><b>Slower:</b> " + html_text(slower) + "</p>\n";
  html += "<dl id=\"summary\">\n";
  html += html_card("Verdict", name_of(verdict), "on " + counted(report.held_out_samples, "held-out sample"),
                    verdict != Verdict::kPassed);
  html += html_card("Weights", size_change_text(report.bytes),
                    size_text(report.bytes.before) + " → " + size_text(report.bytes.after));
  html += html_card("Time", time_change_text(report.milliseconds),
                    time_text(report.milliseconds.before) + " → " + time_text(report.milliseconds.after),
                    !slower.empty());
  html += html_card("Layers", std::to_string(report.layers.size()), precision_counts_text(report));
  return html + "</dl>\n";
}

std::string fidelity_section(const QuantizeReport& report) {
  std::string html = fmt::format(
      "<h2>Fidelity</h2>\n<p class=\"aside\">Against the original, on {} that calibration did not see. "
      "Calibration used {}.</p>\n<table id=\"fidelity\">\n"
      "<thead><tr><th>Output<th>Result<th>Error and tolerance</thead>\n",
      counted(report.held_out_samples, "sample"), report.calibration_samples);
  for (const lossy::Fidelity& output : report.fidelity) {
    html += fmt::format("<tr><td>{}<small>measured as {}</small><td>{}<td>{}\n", html_name(output.output),
                        name_of(output.measure), html_text(output.text()),
                        html_bar("error", output.error, output.tolerance,
                                 fmt::format("{:.2g} of {:.3g}", output.error, output.tolerance)));
  }
  return html + "</table>\n";
}

std::string findings_section(const QuantizeReport& report) {
  const Verification others = other_findings(report);
  std::string items;
  const auto add = [&](std::string_view label, const Findings& findings) {
    for (const std::string& line : findings.lines())
      items += fmt::format("<li><b>{}:</b> {}\n", label, html_text(line));
  };
  add("Not verified", others.gaps);
  add("Note", others.notes);
  add("Checked", others.checked);
  return items.empty() ? "" : "<ul id=\"findings\">\n" + items + "</ul>\n";
}

std::string layer_title(const QuantizedLayer& layer) { return layer.node.empty() ? layer.op : layer.node; }

std::string kept_section(const QuantizeReport& report) {
  constexpr size_t kMostShownOpen = 12;
  std::string html;
  for (const KeptLayers& kept : kept_layers(report)) {
    html += fmt::format("<details{}><summary><b>{} in {}:</b> {}</summary><p>\n",
                        kept.indices.size() <= kMostShownOpen ? " open" : "",
                        counted(std::ssize(kept.indices), "layer"), html_text(kept.precision),
                        html_text(kept.reason));
    for (const size_t index : kept.indices)
      html += fmt::format("<a href=\"#layer-{}\">{}</a>\n", index + 1,
                          html_name(layer_title(report.layers[index])));
    html += "</p></details>\n";
  }
  return html.empty() ? "" : "<h2>Layers left in higher precision</h2>\n" + html;
}

// What a full bar stands for.
struct LayerScales {
  double error_share = 0;
  double milliseconds = 0;
};

LayerScales layer_scales(const QuantizeReport& report) {
  LayerScales scales;
  for (const QuantizedLayer& layer : report.layers) {
    // One layer far past the tolerance must not flatten all others.
    scales.error_share = std::max(scales.error_share, std::min(layer.error_share.value_or(0), 1.0));
    scales.milliseconds =
        std::max({scales.milliseconds, layer.milliseconds.before, layer.milliseconds.after});
  }
  return scales;
}

std::string_view layer_class(const QuantizedLayer& layer) {
  return layer.reason.empty() ? "quantized" : "kept";
}

// All layers side by side, each a link to its row. The table has the same for screen readers and keyboards.
std::string overview_charts(const QuantizeReport& report, const LayerScales& scales) {
  const auto column = [](std::string_view kind, double value, double full) {
    return fmt::format(R"(<i class="{}" style="height:{}"></i>)", kind, bar_length(value, full));
  };
  std::string errors;
  std::string times;
  for (size_t index = 0; index < report.layers.size(); ++index) {
    const QuantizedLayer& layer = report.layers[index];
    const std::string link = fmt::format(R"(<a class="{}" href="#layer-{}" tabindex="-1" title="{}">)",
                                         layer_class(layer), index + 1, html_text(layer_title(layer)));
    errors += link + column("error", layer.error_share.value_or(0), scales.error_share) + "</a>\n";
    times += link + column("before", layer.milliseconds.before, scales.milliseconds) +
             column("after", layer.milliseconds.after, scales.milliseconds) + "</a>\n";
  }
  constexpr std::string_view kChart =
      "<figure aria-hidden=\"true\"><figcaption>{} (the scale ends at "
      "{})</figcaption><div>\n{}</div></figure>\n";
  return fmt::format(kChart, "Error if quantized", share_text(scales.error_share), errors) +
         fmt::format(kChart, "Time", time_text(scales.milliseconds), times);
}

std::string layer_row(const QuantizedLayer& layer, size_t number, const LayerScales& scales) {
  const auto time_bar = [&](std::string_view kind, double milliseconds) {
    return html_bar(kind, milliseconds, scales.milliseconds, time_text(milliseconds));
  };
  const std::optional<double>& share = layer.error_share;
  const std::string weights =
      layer.bytes.before > 0 ? ", " + size_text(layer.bytes.before) + " → " + size_text(layer.bytes.after)
                             : "";
  const std::string reason = layer.reason.empty() ? "" : "<em>" + html_text(layer.reason) + "</em>";
  return fmt::format(
      "<tr id=\"layer-{}\" class=\"{}\"><td>{}<small><mark>{}</mark> {}{}</small>{}<td>{}<td>{}{}\n", number,
      layer_class(layer), html_name(layer_title(layer)), html_text(layer.precision), html_name(layer.op),
      weights, reason,
      html_bar("error", share.value_or(0), scales.error_share, share ? share_text(*share) : "–"),
      time_bar("before", layer.milliseconds.before), time_bar("after", layer.milliseconds.after));
}

std::string layers_section(const QuantizeReport& report) {
  constexpr size_t kFewestForOverview = 12;
  const LayerScales scales = layer_scales(report);
  std::string html = R"(<h2>Layers</h2>
<p class="aside">In the order in which they run. A layer's error is what quantizing it alone causes at the outputs,
as a share of the tolerance; the squares of these shares add up. Times are for one sample in nnferry's engine, on one
thread.</p>
<p id="legend"><span class="before">Original</span><span class="after">Quantized</span>
<span class="after kept">Left in higher precision</span></p>
)";
  if (report.layers.size() >= kFewestForOverview) html += overview_charts(report, scales);
  html +=
      "<table id=\"layers\">\n<thead><tr><th>Layer<th>Error if quantized<th>Time before and after</thead>\n";
  for (size_t index = 0; index < report.layers.size(); ++index)
    html += layer_row(report.layers[index], index + 1, scales);
  return html + "</table>\n";
}

}  // namespace

std::string quantize_page(const QuantizeReport& report) {
  const std::string file = std::filesystem::path(report.output_path).filename().string();
  const std::string title = html_text(file.empty() ? "Quantization report" : "Quantization report: " + file);
  const std::string body = summary_section(report) + fidelity_section(report) + findings_section(report) +
                           kept_section(report) + layers_section(report);
  return fmt::format(kPageFrame, fmt::arg("title", title), fmt::arg("style", kPageStyle),
                     fmt::arg("body", body), fmt::arg("version", program_version()));
}

}  // namespace nnferry
