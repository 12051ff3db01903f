#include "fit/placement.hpp"

#include <numeric>
#include <random>

#include "tests/unit/support.hpp"

namespace gpudoctor {
namespace {

constexpr double gib = 0x1p30;

struct RandomCase {
  LanguageModel model;
  std::vector<GpuMemory> cards;
  RunSettings settings;
};

// Layers of unequal size, some with a window, on cards of unequal size.
RandomCase random_case(unsigned seed) {
  std::mt19937 random(seed);
  const auto up_to = [&](unsigned most) { return static_cast<int>(random() % most) + 1; };
  RandomCase made;
  LanguageModel& model = made.model;
  model = {.runner = static_cast<ModelRunner>(seed % 3), .output_bytes = gib / 4 * up_to(8)};
  model.width = 4096;
  model.heads = 32;
  model.vocabulary = 128256;
  model.trained_context = 65536;
  for (int left = up_to(40); left > 0; --left) {
    model.layers.push_back({.weight_bytes = gib / 16 * up_to(16),
                            .kv_heads = 8,
                            .key_length = 128,
                            .value_length = 128,
                            .window = up_to(2) == 1 ? 1024.0 : 0});
  }
  for (int left = up_to(4); left > 0; --left)
    made.cards.push_back({.name = cat(left), .free = gib * up_to(16), .total = 16 * gib});
  made.settings = choose_settings(model, {.context = up_to(32768), .parallel = up_to(3)}, made.cards);
  return made;
}

TEST_CASE("a placement never overfills a card, and one that is whole leaves nothing out") {
  int whole = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    const RandomCase one = random_case(seed);
    const Placement placement = place_model(one.model, one.settings, one.cards);
    CHECK(placement.whole == (placement.gpu_layers == std::ssize(one.model.layers)));
    if (placement.gpu_layers == 0) continue;
    MemoryUse placed;
    for (std::size_t i = 0; i < one.cards.size(); ++i) {
      CHECK(placement.cards[i].total() <= *one.cards[i].free);
      placed.add(placement.cards[i]);
    }
    if (!placement.whole) continue;
    ++whole;
    CHECK(placed.weights + 1 >= gpu_weight_bytes(one.model));
    const std::vector<double> caches = cache_bytes_by_layer(one.model, one.settings);
    CHECK(placed.cache + 1 >= std::accumulate(caches.begin(), caches.end(), 0.0));
  }
  CHECK(whole > 50);
  CHECK(whole < 250);
}

TEST_CASE("a context fits exactly when it is no longer than the longest") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    const RandomCase one = random_case(seed);
    CHECK(place_model(one.model, one.settings, one.cards).whole ==
          (one.settings.context <= longest_context(one.model, one.settings, one.cards)));
  }
}

TEST_CASE("an integrated Radeon has the larger of its own memory and what the system can lend") {
  Facts facts;
  facts.devices = {{.name = "/device:GPU:0",
                    .vendor = Vendor::amd,
                    .memory_bytes = 4LL << 30,
                    .pci_address = "0000:c5:00.0",
                    .architecture = "gfx1151",
                    .usable = true,
                    .integrated = true}};
  PciGpu on_bus{.address = "0000:c5:00.0", .vendor = Vendor::amd};
  on_bus.memory_used_bytes = {1LL << 30, "sysfs"};
  on_bus.shared_free_bytes = {60LL << 30, "sysfs"};
  facts.pci.gpus = {{on_bus}, "sysfs"};
  const auto card = [&] { return gpu_memory_of(resolve(facts)).at(0); };

  CHECK(!card().free);
  facts.system.memory.available_bytes = {40LL << 30, "meminfo"};
  CHECK((card().free == 40 * gib && card().unified));
  facts.system.memory.available_bytes = {2LL << 30, "meminfo"};
  CHECK((card().free == 3 * gib && !card().unified));
}

}  // namespace
}  // namespace gpudoctor
