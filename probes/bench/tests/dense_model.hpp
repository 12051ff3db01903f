// A dense ReLU network with made-up weights and samples, and its training step worked out plainly, in doubles.
#pragma once

#include <cstdint>
#include <vector>

namespace gpudoctor {

// A layer's rows are its units, then one that is always 1 and carries the next layer's biases, then zeros up to a
// multiple of 4. The output has no row of ones.
class DenseModel {
 public:
  // A batch repeats these few samples, so that its gradient costs the same to verify at any size.
  static constexpr std::uint32_t samples = 5;

  explicit DenseModel(const std::vector<int>& widths);

  std::size_t layers() const { return weights_.size(); }
  // Of the activations at `level`: 0 is the input, layers() the output.
  std::uint32_t rows(std::size_t level) const { return rows_[level]; }
  // rows(layer + 1) x rows(layer).
  const std::vector<float>& weights(std::size_t layer) const { return weights_[layer]; }

  float input(std::uint32_t row, std::uint32_t sample) const;
  float target(std::uint32_t row, std::uint32_t sample) const;
  // The output minus the target.
  double error(std::uint32_t row, std::uint32_t sample) const { return errors_.back()[row * samples + sample]; }
  // Of half the squared error, averaged over a batch.
  std::vector<double> gradient(std::size_t layer, std::uint32_t batch) const;

 private:
  void add_layer();
  void propagate_back();

  std::vector<int> widths_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::vector<float>> weights_;
  std::vector<std::vector<double>> activations_;  // by level: rows x samples
  std::vector<std::vector<double>> errors_;       // by layer, at its output
};

}  // namespace gpudoctor
