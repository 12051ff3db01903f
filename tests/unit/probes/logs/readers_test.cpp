#include "tests/unit/logs.hpp"

namespace gpudoctor::testing {
namespace {

constexpr std::int64_t one_mebibyte = std::int64_t{1} << 20;

Strings names_of(const std::vector<LogEvent>& events) {
  Strings names;
  for (const LogEvent& one : events) names.push_back(one.name);
  return names;
}

Strings packages_in(std::string_view log) {
  Strings found;
  for (const Distribution& one : facts_in(log).python.distributions.value_or({})) {
    found.push_back(cat(one.name, ' ', one.version));
  }
  return found;
}

}  // namespace

TEST_CASE("nvidia-smi's table is read, with its processes") {
  const Facts facts = facts_in(smi_table() +
                               "|    0   N/A  N/A      4242      C   python3      812MiB |\n"
                               "|    0   N/A  N/A       977      G   Xorg           4MiB |\n");
  CHECK(facts.nvidia.nvml.driver_version.is("550.54.14"));
  CHECK(facts.nvidia.cuda.version.is("12.4"));
  CHECK(!facts.toolkits.active);
  const NvmlDevice card = facts.nvidia.nvml.devices.value_or({}).at(0);
  CHECK(card.model == "NVIDIA GeForce RTX 3060");
  CHECK(card.pci_address == "0000:01:00.0");
  CHECK(card.compute_capability == "8.6");
  CHECK(card.memory_bytes.is(12288 * one_mebibyte));
  CHECK(card.state.temperature_c.is(41));
  const auto processes = card.state.processes.value_or({});
  REQUIRE(processes.size() == 2);
  CHECK(processes[0].compute);
  CHECK(processes[0].memory_bytes == 812 * one_mebibyte);
  CHECK(!processes[1].compute);
}

TEST_CASE("nvidia-smi's table of 2014 is read") {
  const Facts facts = facts_in(R"(| NVIDIA-SMI 331.62     Driver Version: 331.62         |
|   1  Tesla K40m          Off  | 0000:84:00.0     Off |                    3 |
| N/A   30C    P0    61W / 235W |     55MB / 11519MB |     97%   E. Process |)");
  const NvmlDevice card = facts.nvidia.nvml.devices.value_or({}).at(0);
  CHECK(card.index == 1);
  CHECK(card.compute_mode.is(ComputeMode::exclusive));
  CHECK(card.uncorrected_ecc_errors.is(3));
  CHECK(card.state.utilization.is(97));
  CHECK(!facts.nvidia.cuda.version);
}

TEST_CASE("nvidia-smi -q is read") {
  const Facts facts = facts_in(R"(GPU 00000000:3B:00.0
    Product Name                          : Tesla T4
    Product Brand                         : Tesla
            Link Width
                Max                       : 16x
                Current                   : 8x
    Clocks Throttle Reasons
        SW Power Cap                      : Active
        HW Slowdown                       : Not Active
)");
  const NvmlDevice card = facts.nvidia.nvml.devices.value_or({}).at(0);
  CHECK(card.model == "Tesla T4");
  CHECK(card.state.link_width.is(8));
  CHECK(card.state.max_link_width.is(16));
  CHECK(card.state.clock_reasons.is(Strings{"power_cap"}));
}

TEST_CASE("the card is read from each program that names it") {
  for (const char* log : {
           "Found device 0 with properties: \nname: GeForce GTX 1080 major: 6 minor: 1 memoryClockRate(GHz): 1.7",
           "physical_device_desc: \"device: 0, name: GeForce GTX 1080, pci bus id: 0000:01:00.0\"",
           "Device 0: \"GeForce GTX 1080\"\n  CUDA Capability Major/Minor version number:    6.1",
           "  Device 0: GeForce GTX 1080, compute capability 6.1, VMM: yes",
           "Device: cuda:0 GeForce GTX 1080 : native",
           "GPU 0   GeForce GTX 1080 (arch=6.1)\nCUDA_HOME  /usr",
       }) {
    INFO(std::string(log));
    const CudaDevice card = facts_in(log).nvidia.cuda.devices.value_or({}).at(0);
    CHECK(card.model == "GeForce GTX 1080");
    CHECK(card.compute_capability == "6.1");
  }
}

TEST_CASE("packages are read from lists, and not from wishes") {
  CHECK(packages_in("Package Version\n------- -----\nnumpy 2.0.0\ntorch   2.4.0+cu121") ==
        Strings{"torch 2.4.0+cu121"});
  CHECK(packages_in("tensorflow_gpu==1.15.0") == Strings{"tensorflow-gpu 1.15.0"});
  CHECK(packages_in("Name: jaxlib\nVersion: 0.4.30") == Strings{"jaxlib 0.4.30"});
  CHECK(packages_in("torch 2.0.1\nSuccessfully installed six-1.16.0 torch-2.4.0") == Strings{"torch 2.4.0"});
  CHECK(packages_in("$ pip install torch==2.1.0 torchvision==0.16.0").empty());
  CHECK(packages_in("torchvision 0.16.0 requires torch==2.1.0").empty());
}

TEST_CASE("a framework's build is read from a conda list and from collect_env") {
  const Facts listed = facts_in("pytorch   1.12.1   py3.9_cuda11.3_cudnn8_0   pytorch");
  CHECK(listed.frameworks.at(0).runtime_version == "11.3");

  const Facts collected = facts_in(R"(PyTorch version: 2.2.1
CUDA used to build PyTorch: 12.1
OS: Microsoft Windows 11 Pro
Python version: 3.11.5 (64-bit runtime)
CUDA runtime version: 11.8.89
GPU models and configuration: GPU 0: NVIDIA GeForce RTX 4070
Nvidia driver version: 551.23)");
  const Framework& torch = collected.frameworks.at(0);
  CHECK(torch.version == "2.2.1");
  CHECK(torch.backend == Backend::cuda);
  CHECK(torch.runtime_version == "12.1");
  CHECK(collected.toolkits.active->version == "11.8");
  CHECK(collected.system.os.family.is("windows"));
  CHECK(collected.python.version.is("3.11.5"));
  CHECK(collected.nvidia.nvml.devices.value_or({}).at(0).model == "NVIDIA GeForce RTX 4070");
}

TEST_CASE("lspci, dmesg and dkms status are read") {
  const Facts facts = facts_in(R"(01:00.0 3D controller [0302]: NVIDIA Corporation GP108M [10de:1d10] (rev a1)
	Kernel driver in use: nouveau
02:00.0 Network controller: Intel Corporation Wireless 8265
[   12.5] NVRM: Xid (PCI:0000:01:00): 48, pid=7
nvidia/535.54.03, 6.2.0-26-generic, x86_64: installed)");
  REQUIRE(facts.pci.gpus.value_or({}).size() == 1);
  CHECK(facts.pci.gpus->front().device_id == 0x1d10);
  CHECK(facts.pci.gpus->front().driver.is("nouveau"));
  const KernelEvent event = facts.system.kernel.events.value_or({}).at(0);
  CHECK(event.xid == 48);
  CHECK(event.line == 4);
  CHECK(facts.nvidia.dkms.value_or({}).at(0).kernels == Strings{"6.2.0-26-generic"});
}

TEST_CASE("rocminfo is read") {
  const Facts facts = facts_in(
      "  Name:  gfx1100\n  Uuid:  GPU-1\n  Marketing Name:  Radeon RX 7900 XT\n"
      "  Vendor Name:  AMD\n  Compute Unit:  84\n");
  const KfdGpu card = facts.amd.gpus.value_or({}).at(0);
  CHECK(card.gfx == "gfx1100");
  CHECK(card.model == "Radeon RX 7900 XT");
  CHECK(card.compute_units == 84);
}

TEST_CASE("clinfo is read in both layouts, and a listing that is cut off proves nothing") {
  for (const char* log : {
           "Platform Name  AMD APP\nNumber of devices  1\n  Device Name  Ellesmere\n  Device Vendor  AMD\n"
           "  Device Type  GPU",
           "Platform Name:\tAMD APP\nNumber of devices:\t1\n  Device Type:\tCL_DEVICE_TYPE_GPU\n"
           "  Board name:\tEllesmere\n  Max compute units:\t36",
       }) {
    const OpenclPlatform platform = facts_in(log).opencl.icds.value_or({}).at(0).platforms.value_or({}).at(0);
    CHECK(platform.name == "AMD APP");
    CHECK(platform.devices.at(0).model == "Ellesmere");
    CHECK(platform.devices.at(0).type == OpenclDeviceType::gpu);
  }
  CHECK(!facts_in("Platform Name  AMD APP\nNumber of devices  2\n").opencl.icds);
}

TEST_CASE("libraries are told apart by whether they loaded") {
  const Facts facts = facts_in(R"(Successfully opened dynamic library cublas64_11.dll
Could not load dynamic library 'cudnn64_8.dll'; dlerror: cudnn64_8.dll not found
	libnccl.so.2 => not found
Could not load library libcudnn_cnn.so.9. Error: libnvrtc.so.12: cannot open shared object file)");
  CHECK(names_of(facts.log.seen_libraries) == Strings{"cublas64_11.dll"});
  CHECK(names_of(facts.log.failed_libraries) == Strings{"cudnn64_8.dll", "libnccl.so.2", "libnvrtc.so.12"});
}

TEST_CASE("a variable that a message only advises is not set") {
  CHECK(!facts_in("Try CUDA_VISIBLE_DEVICES=-1 to run on the CPU").system.variables);
  CHECK(facts_in("os.environ['CUDA_VISIBLE_DEVICES'] = '1'").system.variables->at("CUDA_VISIBLE_DEVICES") == "1");
}

TEST_CASE("a number is an error's only where the words say so") {
  CHECK(has(names_of(facts_in("cudart init failure: 35").log.symptoms), "insufficient-driver"));
  CHECK(has(names_of(facts_in("hipMalloc failed with error 2").log.symptoms), "out-of-memory"));
  CHECK(facts_in("CUDA 10 and CUDA runtime 35, cudaStream 2").log.symptoms.empty());
}

}  // namespace gpudoctor::testing
