// Usage: digits FOLDER OUT.onnx, where FOLDER is examples/digits.

#include <nnferry/nnferry.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

namespace {

nnferry::Model carry_over(const std::string& folder, const nnferry::Tensors& images) {
  const auto checkpoint = nnferry::load(folder + "/digits-symbol.json", {.shapes = {"data=batch,1,8,8"}});
  const nnferry::Result lowered = nnferry::convert(checkpoint, {.opset = 11, .samples = images});
  const nnferry::Result small = nnferry::simplify(lowered.model);
  for (const std::string& line : small.verification.checked) std::cout << "checked: " << line << '\n';
  for (const std::string& line : small.verification.not_checked)
    std::cout << "not verified: " << line << '\n';
  return small.model;
}

nnferry::Model digit_chooser() {
  nnferry::GraphBuilder graph(17);
  const std::string scores = graph.input("scores", nnferry::ElementType::kFloat, {"batch", 10});
  graph.output("digits", graph.node("ArgMax", {scores}, {{"axis", 1}, {"keepdims", 0}}));
  return graph.build();
}

bool read_digits(const std::string& folder, const std::string& output_path) {
  const nnferry::Tensors images = nnferry::load_tensors(folder + "/inputs.npz");
  const nnferry::Model model = carry_over(folder, images);
  nnferry::save(model, output_path);

  const nnferry::Session session(model);
  const nnferry::Tensor scores = session.run(images).at("softmax_output");
  const nnferry::Tensor recorded = nnferry::load_tensors(folder + "/mxnet-outputs.npz").at("softmax_output");
  const auto is_close = [](float ours, float theirs) { return std::abs(ours - theirs) < 1e-5; };
  const bool agrees = std::ranges::equal(scores.values<float>(), recorded.values<float>(), is_close);
  std::cout << (agrees ? "agrees with MXNet\n" : "differs from MXNet\n");

  const nnferry::Tensor borrowed = nnferry::Tensor::borrow(scores.shape(), scores.values<float>());
  const nnferry::Tensors chosen = nnferry::Session(digit_chooser()).run({{"scores", borrowed}});
  std::cout << "digits: ";
  for (const int64_t digit : chosen.at("digits").values<int64_t>()) std::cout << digit;
  std::cout << '\n';
  return agrees;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: digits FOLDER OUT.onnx\n";
    return 2;
  }
  try {
    return read_digits(argv[1], argv[2]) ? 0 : 1;
  } catch (const nnferry::Error& error) {
    std::cerr << error.what() << '\n';
    return static_cast<int>(error.kind());
  }
}
