#include "binary/linker_cache.hpp"
#include "probes/system/kernel_log.hpp"
#include "tests/unit/support.hpp"

namespace gpudoctor::testing {

TEST_CASE("an Xid gives its card and code, without the host's name") {
  const auto event = parse_kernel_line(
      "Jun  3 09:14:07 gpu7 kernel: [ 12.5] NVRM: Xid (PCI:0000:3B:00): 79, pid=1, GPU has fallen off the bus.");
  REQUIRE(event);
  CHECK(event->xid == 79);
  CHECK(event->pci_address == "0000:3b:00.0");
  CHECK(event->text.starts_with("NVRM: Xid"));
}

TEST_CASE("an unsigned module that loads all the same is no event") {
  CHECK_FALSE(parse_kernel_line("nvidia: module verification failed: signature and/or required key missing"));
  CHECK_FALSE(parse_kernel_line("NVRM: loading NVIDIA UNIX x86_64 Kernel Module  550.78"));
}

TEST_CASE("a kernel message of several lines keeps its card, and counts once") {
  const std::string record =
      "4,9,1000,-;NVRM: The NVIDIA GPU 0000:02:00.0 (PCI ID: 10de:1b82)\\x0aNVRM: installed in this system is not "
      "supported by open\\x0aNVRM: nvidia.ko\n";
  const auto events = parse_kernel_log(record + record);
  REQUIRE(events.size() == 1);
  CHECK(events[0].kind == KernelEventKind::needs_closed_module);
  CHECK(events[0].pci_address == "0000:02:00.0");
}

TEST_CASE("the loader's cache is read whole or not at all") {
  std::string cache = "glibc-ld.so.cache1.1";
  cache.resize(72);
  cache[20] = 1;              // one entry
  cache[48] = cache[49] = 3;  // for x86-64
  cache[52] = 72 + 5;         // its name, within its path
  cache[56] = 72;
  cache += "/lib/libcuda.so.1";
  for (const std::string& before : {std::string(), std::string("ld.so-1.7.0\0\0\0\0\0", 16)}) {
    const auto libraries = parse_linker_cache(before + cache);
    REQUIRE(libraries.size() == 1);
    CHECK(libraries[0].name == "libcuda.so.1");
    CHECK(libraries[0].path == "/lib/libcuda.so.1");
  }
  CHECK(parse_linker_cache(cache.substr(0, 60)).empty());
}

}  // namespace gpudoctor::testing
