// The host's side of ../source/dense.cl.
#include "probes/bench/tests/test.hpp"

#include <algorithm>
#include <cmath>

namespace gpudoctor {
namespace {

class DenseTest final : public BenchTest {
 public:
  DenseTest(KernelBackend& device, const DenseModel& model, std::uint32_t batch)
      : device_(device),
        model_(model),
        batch_(batch),
        traits_(device.traits()),
        product_(device.load_default(KernelSet::dense, "dense_product")),
        gradient_(device.load_default(KernelSet::dense, "dense_gradient")),
        update_(device.load_default(KernelSet::dense, "dense_update")),
        columns_(divide_up(batch, product_.width)) {
    // Rows that lie a power of two apart compete for the same few places in a cache.
    if (traits_.cpu && columns_ > 8) columns_ |= 1;
    batch_on_device_ = allocate(pitch() * (model.rows(0) + output_rows()));
    for (std::size_t layer = 0; layer < model.layers(); ++layer) add_layer(layer);
    make_batch();
  }

  double run(std::uint32_t steps) override {
    rate_ = rate_ < 2 ? rate_ + 0.25F : 1;
    return device_.time([&] {
      for (std::uint32_t done = 0; done < steps; ++done) step();
    });
  }

  void verify(std::uint32_t /*steps*/) override {
    for (std::uint32_t row = 0; row < output_rows(); ++row) {
      for (std::uint32_t sample = 0; sample < batch_; ++sample) {
        const double expected = model_.error(row, sample % DenseModel::samples);
        verify_near(row * pitch() + sample, errors_[row * pitch() + sample], expected, 1e-3 * (1 + std::abs(expected)));
      }
    }
    for (std::size_t layer = 0; layer < layers_.size(); ++layer) verify_update(layer);
  }

 private:
  enum Finish : std::uint32_t { relu, minus_targets, where_active };

  struct Layer {
    std::uint32_t rows;
    std::uint32_t depth;
    std::uint32_t slices;  // of the batch, each with a partial gradient
    Buffer weights;
    Buffer updated;  // apart from the weights, so that every step has the same answer
    Buffer partial;
    Buffer in;
    Buffer errors;
    std::vector<double> gradient;  // as the model has it
  };

  std::size_t pitch() const { return std::size_t{columns_} * product_.width; }
  std::uint32_t output_rows() const { return model_.rows(model_.layers()); }
  // Columns in a row that one item of the gradient takes.
  std::uint32_t run_length() const { return traits_.cpu ? 512 / product_.width : 1; }

  Buffer allocate(std::size_t floats) {
    traits_.spare_bytes -= static_cast<std::int64_t>(floats * sizeof(float));
    if (traits_.spare_bytes < 0 || floats > (1U << 30)) throw CannotMeasure(WhyUnmeasured::out_of_memory);
    return device_.allocate(floats * sizeof(float));
  }

  void add_layer(std::size_t index) {
    const std::vector<float>& weights = model_.weights(index);
    const std::uint32_t rows = model_.rows(index + 1);
    const std::uint32_t depth = model_.rows(index);
    // More slices give more items, and the update more to add up.
    const double useful =
        traits_.cpu ? divide_up(columns_, run_length()) : std::min<double>(columns_, 2 * std::sqrt(columns_));
    const auto slices = static_cast<std::uint32_t>(std::max(std::min(useful, 4e6 / weights.size()), 1.0));
    layers_.push_back({rows, depth, slices, allocate(weights.size()), allocate(weights.size()),
                       allocate(weights.size() * slices), index == 0 ? batch_on_device_ : allocate(pitch() * depth),
                       allocate(pitch() * rows), model_.gradient(index, batch_)});
    device_.upload(layers_.back().weights, weights.data(), weights.size() * sizeof(float));
  }

  // The inputs, then the targets. Columns past the batch are all zeros, and add nothing to a gradient.
  void make_batch() {
    const std::uint32_t inputs = model_.rows(0);
    batch_on_host_.resize(pitch() * (inputs + output_rows()));
    errors_.resize(pitch() * output_rows());
    for (std::uint32_t row = 0; row < inputs + output_rows(); ++row) {
      float* values = &batch_on_host_[row * pitch()];
      for (std::uint32_t at = 0; at < batch_; ++at) {
        values[at] = at >= DenseModel::samples ? values[at - DenseModel::samples]
                     : row < inputs            ? model_.input(row, at)
                                               : model_.target(row - inputs, at);
      }
    }
  }

  void step() {
    device_.upload(batch_on_device_, batch_on_host_.data(), batch_on_host_.size() * sizeof(float));
    for (std::size_t at = 0; at < layers_.size(); ++at) forward(at);
    for (std::size_t at = layers_.size(); at-- > 0;) backward(at);
    device_.download(errors_.data(), layers_.back().errors, errors_.size() * sizeof(float));
  }

  void forward(std::size_t at) {
    const Layer& layer = layers_[at];
    const bool last = at + 1 == layers_.size();
    device_.launch(
        product_, layer.rows / 4 * columns_,
        {layer.weights, layer.in, batch_on_device_, last ? layer.errors : layers_[at + 1].in, layer.rows, layer.depth,
         columns_, layer.depth, 1U, last ? minus_targets : relu, last ? model_.rows(0) : 0U, together(columns_)});
  }

  void backward(std::size_t at) {
    const Layer& layer = layers_[at];
    if (at > 0) {
      device_.launch(product_, layer.depth / 4 * columns_,
                     {layer.weights, layer.errors, layer.in, layers_[at - 1].errors, layer.depth, layer.rows, columns_,
                      1U, layer.depth, where_active, 0U, together(columns_)});
    }
    const std::uint32_t count = layer.rows * layer.depth;
    device_.launch(gradient_, count / 16 * layer.slices,
                   {layer.errors, layer.in, layer.partial, layer.rows, layer.depth, columns_, layer.slices,
                    run_length(), together(layer.slices)});
    const std::uint32_t run = traits_.cpu ? 256 : 1;
    device_.launch(update_, divide_up(count, run),
                   {layer.weights, layer.partial, layer.updated, count, layer.slices, run, rate_ / batch_});
  }

  std::uint32_t together(std::uint32_t parts) const { return traits_.cpu ? 1 : parts; }

  // The tolerance allows for fp32 sums as long as the largest batch.
  void verify_update(std::size_t index) {
    const std::vector<float>& weights = model_.weights(index);
    const std::vector<double>& gradient = layers_[index].gradient;
    std::vector<float> updated(weights.size());
    device_.download(updated.data(), layers_[index].updated, updated.size() * sizeof(float));
    const auto [least, most] = std::minmax_element(gradient.begin(), gradient.end());
    const double tolerance = 1e-5 + (2e-3 + 2e-7 * batch_ / layers_[index].slices) * std::max(-*least, *most);
    for (std::size_t at = 0; at < weights.size(); ++at)
      verify_near(at, updated[at], weights[at] - rate_ * gradient[at], tolerance);
  }

  KernelBackend& device_;
  const DenseModel& model_;
  std::uint32_t batch_;
  DeviceTraits traits_;
  DeviceKernel product_;
  DeviceKernel gradient_;
  DeviceKernel update_;
  std::uint32_t columns_;
  std::vector<float> batch_on_host_;
  std::vector<float> errors_;
  Buffer batch_on_device_;
  std::vector<Layer> layers_;
  float rate_ = 1;
};

}  // namespace

std::unique_ptr<BenchTest> dense_test(KernelBackend& device, const DenseModel& model, std::uint32_t batch) {
  return std::make_unique<DenseTest>(device, model, batch);
}

}  // namespace gpudoctor
