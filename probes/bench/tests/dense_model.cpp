#include "probes/bench/tests/dense_model.hpp"

#include <algorithm>
#include <cmath>

#include "probes/bench/tests/pattern.hpp"

namespace gpudoctor {
namespace {

// From -1 to 1.
float noise(std::uint32_t index, std::uint32_t stream) {
  std::uint32_t bits = pattern_at(index, pattern_at(stream, 1) >> 3);
  for (int round = 0; round < 2; ++round) bits = pattern_at(bits ^ (bits >> 15), stream);
  return static_cast<float>(bits >> 8) / (1 << 23) - 1;
}

using Sums = std::vector<double>;

Sums weigh(const float* weights, const std::vector<double>& activations) {
  Sums sums(DenseModel::samples);
  for (std::size_t at = 0; at < activations.size(); ++at)
    sums[at % sums.size()] += weights[at / sums.size()] * activations[at];
  return sums;
}

// Rounding could put a sum near zero on either side of ReLU's corner, and both gradients would be right.
void steer_clear_of_zero(Sums& sums, float& bias) {
  constexpr float margin = 1.0F / 256;
  while (std::ranges::any_of(sums, [](double sum) { return std::abs(sum) < margin; })) {
    bias += 2 * margin;
    for (double& sum : sums) sum += 2 * margin;
  }
}

}  // namespace

DenseModel::DenseModel(const std::vector<int>& widths) : widths_(widths), activations_(1) {
  for (std::size_t level = 0; level < widths.size(); ++level)
    rows_.push_back((widths[level] + (level + 1 < widths.size() ? 4 : 3)) / 4 * 4);
  for (std::uint32_t at = 0; at < rows_[0] * samples; ++at)
    activations_[0].push_back(input(at / samples, at % samples));
  while (layers() + 1 < widths.size()) add_layer();
  propagate_back();
}

float DenseModel::input(std::uint32_t row, std::uint32_t sample) const {
  const auto width = static_cast<std::uint32_t>(widths_.front());
  return row < width ? noise(row * samples + sample, 0) : row == width ? 1.0F : 0.0F;
}

float DenseModel::target(std::uint32_t row, std::uint32_t sample) const {
  return row < static_cast<std::uint32_t>(widths_.back()) ? noise(row * samples + sample, 1) : 0;
}

void DenseModel::add_layer() {
  const std::size_t layer = layers();
  const bool hidden = layer + 2 < widths_.size();
  const int inputs = widths_[layer];
  const int units = widths_[layer + 1];
  const float scale = std::sqrt(6.0F / static_cast<float>(inputs + 1));
  std::vector<float> weights(std::size_t{rows_[layer + 1]} * rows_[layer]);
  std::vector<double> out(rows_[layer + 1] * samples);
  for (int unit = 0; unit < units + (hidden ? 1 : 0); ++unit) {
    float* row = &weights[std::size_t{rows_[layer]} * unit];
    if (unit == units) row[inputs] = 1;
    for (int k = 0; unit < units && k <= inputs; ++k) row[k] = scale * noise(unit * rows_[layer] + k, layer + 2);
    Sums sums = weigh(row, activations_[layer]);
    steer_clear_of_zero(sums, row[inputs]);
    for (std::uint32_t sample = 0; sample < samples; ++sample)
      out[unit * samples + sample] = hidden ? std::max(sums[sample], 0.0) : sums[sample];
  }
  weights_.push_back(std::move(weights));
  activations_.push_back(std::move(out));
}

void DenseModel::propagate_back() {
  errors_.resize(layers());
  errors_.back() = activations_.back();
  for (std::uint32_t at = 0; at < errors_.back().size(); ++at) errors_.back()[at] -= target(at / samples, at % samples);
  for (std::size_t layer = layers() - 1; layer > 0; --layer) {
    std::vector<double>& before = errors_[layer - 1];
    before.resize(activations_[layer].size());
    for (std::size_t at = 0; at < before.size(); ++at) {
      if (activations_[layer][at] <= 0) continue;
      for (std::size_t unit = 0; unit < rows_[layer + 1]; ++unit)
        before[at] +=
            weights_[layer][unit * rows_[layer] + at / samples] * errors_[layer][unit * samples + at % samples];
    }
  }
}

std::vector<double> DenseModel::gradient(std::size_t layer, std::uint32_t batch) const {
  const std::size_t depth = rows_[layer];
  std::vector<double> result(weights_[layer].size());
  for (std::uint32_t sample = 0; sample < samples; ++sample) {
    const std::uint32_t repeats = batch / samples + (sample < batch % samples ? 1 : 0);
    const double* in = activations_[layer].data() + sample;
    for (std::size_t unit = 0; unit < rows_[layer + 1]; ++unit) {
      const double error = errors_[layer][unit * samples + sample] * repeats / batch;
      double* row = &result[unit * depth];
      for (std::size_t k = 0; k < depth; ++k) row[k] += error * in[k * samples];
    }
  }
  return result;
}

}  // namespace gpudoctor
