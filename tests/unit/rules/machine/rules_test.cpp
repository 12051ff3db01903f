// Each rule of the machine's own stack fires, stays quiet beside its nearest healthy neighbour, and does not pass when
// its evidence is missing.
#include <functional>

#include "tests/unit/support.hpp"

namespace gpudoctor::testing {
namespace {

using Edit = std::function<void(Facts&)>;

void check_rule(std::string_view cause, Facts facts, const Edit& fault, const std::string& severity,
                const Edit& neighbour, const Edit& missing) {
  INFO(std::string(cause));
  const auto after = [&](std::initializer_list<Edit> edits) {
    Facts edited = facts;
    for (const Edit& edit : edits) edit(edited);
    return verdict(edited, cause);
  };
  CHECK(after({fault}) == severity);
  CHECK(has({"passed", "not applicable"}, after({neighbour})));
  CHECK(after({fault, missing}) == "undecided");
}

void stop_cuda(Facts& facts, int status) {
  facts.nvidia.cuda.status = known(status);
  facts.nvidia.cuda.devices = not_present();
}

void stop_driver(Facts& facts) {
  stop_cuda(facts, 100);
  facts.nvidia.nvml = {};
}

void unload_module(Facts& facts) {
  stop_driver(facts);
  facts.nvidia.module_version = facts.pci.gpus->front().driver = not_present();
  facts.system.kernel.modules->clear();
}

void hide_modules(Facts& facts) {
  facts.system.kernel.modules = no_permission();
  facts.nvidia.module_version = facts.pci.gpus->front().driver = no_permission();
}

NvmlDevice& managed_card(Facts& facts) { return facts.nvidia.nvml.devices->front(); }

Edit with_xid(int xid) {
  return [xid](Facts& facts) { facts.system.kernel.events->push_back({KernelEventKind::xid, "0000:01:00.0", xid}); };
}

Edit with_variable(const std::string& name, const std::string& value) {
  return [=](Facts& facts) { (*facts.system.variables)[name] = value; };
}

Edit with_toolkit(const std::string& version, const std::string& gcc) {
  return [=](Facts& facts) {
    facts.toolkits.active = known(CudaToolkit{"/usr/local/cuda", version, true});
    facts.toolkits.gcc_version = known(gcc);
  };
}

Edit with_torch(const std::string& cuda, const Strings& architectures = {"sm_86"}) {
  return [=](Facts& facts) { facts.frameworks = {{"torch", "2.6.0", Backend::cuda, cuda, architectures}}; };
}

}  // namespace

TEST_CASE("the rules on hardware") {
  check_rule(
      "hardware.no-gpu", nvidia_machine(), [](Facts& facts) { facts = machine_without_gpu(); }, "warning",
      unload_module, [](Facts& facts) { facts.pci.gpus = no_permission(); });
  check_rule("hardware.fault", nvidia_machine(), with_xid(79), "error", with_xid(13),
             [](Facts& facts) { facts.system.kernel.events = no_permission(); });
  const auto slowed_by = [](const char* reason) {
    return [reason](Facts& facts) { managed_card(facts).state.clock_reasons = known(Strings{reason}); };
  };
  check_rule("hardware.throttled", nvidia_machine(), slowed_by("hw_thermal"), "warning", slowed_by("power_cap"),
             [](Facts& facts) { managed_card(facts).state.clock_reasons = no_permission(); });
  const auto in_slot_of = [](int lanes) {
    return [lanes](Facts& facts) {
      facts.pci.gpus->front().link = {known(4), known(16), known(lanes), known(4), known(4), known(4)};
    };
  };
  check_rule("hardware.pcie-degraded", nvidia_machine(), in_slot_of(16), "warning", in_slot_of(4),
             [](Facts& facts) { facts.pci.gpus->front().link.width = no_permission(); });
}

TEST_CASE("the rules on the kernel module") {
  check_rule(
      "driver.not-loaded", nvidia_machine(), unload_module, "error",
      [](Facts& facts) { facts.system.kernel.modules->clear(); }, hide_modules);
  const Edit secure_boot = [](Facts& facts) { facts.system.kernel.secure_boot = known(true); };
  const Edit refused = [&](Facts& facts) {
    unload_module(facts);
    secure_boot(facts);
  };
  check_rule("driver.secure-boot", nvidia_machine(), refused, "error", secure_boot,
             [](Facts& facts) { facts.system.kernel.secure_boot = no_permission(); });
  const Edit nouveau = [](Facts& facts) {
    unload_module(facts);
    facts.pci.gpus->front().driver = known("nouveau");
  };
  check_rule("driver.wrong-module", nvidia_machine(), nouveau, "error", unload_module, hide_modules);
}

TEST_CASE("the rules on the driver's libraries") {
  const Edit uninstalled = [](Facts& facts) {
    unload_module(facts);
    facts.nvidia = {.libraries = known(std::vector<DriverLibrary>{}), .cuda = {not_present()}};
  };
  check_rule("driver.missing", nvidia_machine(), uninstalled, "error", unload_module,
             [](Facts& facts) { facts.nvidia = {}; });
  const Edit upgraded = [](Facts& facts) {
    stop_driver(facts);
    facts.nvidia.module_version = known("535.183.01");
  };
  check_rule("driver.library-mismatch", nvidia_machine(), upgraded, "error", stop_driver, hide_modules);
  check_rule(
      "driver.stub", nvidia_machine(), [](Facts& facts) { stop_cuda(facts, 34); }, "error",
      [](Facts& facts) {
        facts.nvidia.libraries->push_back({"/opt/stubs/libcuda.so", DriverLibraryKind::stub});
      },
      [](Facts& facts) { facts.nvidia.cuda = {}; });
}

TEST_CASE("the rules on access") {
  check_rule(
      "access.hidden-by-env", nvidia_machine(),
      [](Facts& facts) {
        stop_cuda(facts, 100);
        with_variable("CUDA_VISIBLE_DEVICES", "")(facts);
      },
      "error", with_variable("CUDA_VISIBLE_DEVICES", "0"),
      [](Facts& facts) { facts.system.variables = no_permission(); });
  const auto in_mode = [](ComputeMode mode) {
    return [mode](Facts& facts) { managed_card(facts).compute_mode = known(mode); };
  };
  check_rule("access.busy", nvidia_machine(), in_mode(ComputeMode::prohibited), "error",
             in_mode(ComputeMode::exclusive), [](Facts& facts) {
               managed_card(facts).compute_mode = no_permission();
               facts.nvidia.cuda.devices->front().context_status = {};
             });
  const auto denied = [](const std::string& path) {
    return [path](Facts& facts) { facts.system.device_nodes->push_back({path, NodeAccess::denied, "render", "660"}); };
  };
  check_rule(
      "access.permission", amd_machine(),
      [](Facts& facts) { facts.system.device_nodes->front().access = NodeAccess::denied; }, "error",
      denied("/dev/dri/card0"), [](Facts& facts) { facts.system.device_nodes = no_permission(); });
}

TEST_CASE("the rules on memory and ROCm") {
  const auto holding = [](std::int64_t gib) {
    return [gib](Facts& facts) {
      managed_card(facts).state.memory_used_bytes = known(gib << 30);
      managed_card(facts).state.processes->push_back({4242, true, gib << 30});
    };
  };
  check_rule("memory.held-by-others", nvidia_machine(), holding(11), "warning", holding(1),
             [](Facts& facts) { managed_card(facts).state = {}; });
  check_rule("rocm.bad-override", amd_machine("gfx1032"), with_variable("HSA_OVERRIDE_GFX_VERSION", "11.0.0"), "error",
             with_variable("HSA_OVERRIDE_GFX_VERSION", "10.3.0"),
             [](Facts& facts) { facts.amd.gpus = no_permission(); });
}

TEST_CASE("the rules on the compiler") {
  check_rule("toolkit.host-compiler", nvidia_machine(), with_toolkit("11.8", "13"), "warning",
             with_toolkit("11.8", "11"), [](Facts& facts) { facts.toolkits.gcc_version = no_permission(); });
  check_rule("toolkit.arch-unsupported", nvidia_machine(), with_toolkit("11.0", "9"), "warning",
             with_toolkit("11.1", "9"), with_toolkit("99.0", "9"));
}

TEST_CASE("a failed import that no rule explains is a finding of its own") {
  Facts facts = nvidia_machine();
  with_torch("12.4")(facts);
  CHECK(verdict(facts, "package.fails-to-run") == "not applicable");
  facts.frameworks.front().trial = ImportTest{ImportResult::ran_on_gpu};
  CHECK(verdict(facts, "package.fails-to-run") == "passed");
  facts.frameworks.front().trial = ImportTest{.result = ImportResult::failed, .error = "ImportError"};
  CHECK(judge(facts).primary == "package.fails-to-run");
}

TEST_CASE("the rules on a build's fit") {
  check_rule("driver.too-old", nvidia_machine(), with_torch("13.0"), "error", with_torch("12.8"),
             [](Facts& facts) { facts.nvidia = {}; });
  check_rule("package.arch-missing", nvidia_machine(), with_torch("12.4", {"sm_75"}), "error",
             with_torch("12.4", {"sm_80"}), [](Facts& facts) { facts.nvidia = {}; });
  const auto needing = [](const char* instructions) {
    return [instructions](Facts& facts) {
      with_torch("12.4")(facts);
      facts.frameworks.front().instruction_sets = {instructions};
    };
  };
  check_rule("package.cpu-isa", nvidia_machine(), needing("avx512f"), "error", needing("avx"),
             [](Facts& facts) { facts.system.cpu.instruction_sets = no_permission(); });
}

}  // namespace gpudoctor::testing
