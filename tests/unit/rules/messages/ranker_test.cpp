// What the rest of a log does to the causes that one message proposes.
#include "tests/unit/logs.hpp"

namespace gpudoctor::testing {
namespace {

Strings roots_in(const std::string& log) {
  Strings roots;
  for (const Finding& one : judge(facts_in(log)).findings) {
    if (!one.caused_by && one.severity != Severity::info) roots.push_back(one.id);
  }
  return roots;
}

std::string hsa_agent(const char* gfx) { return cat("Name: ", gfx, "\nMarketing Name: Radeon\nVendor Name: AMD\n"); }

}  // namespace

TEST_CASE("stated versions refute a cause, assumed ones lower it, and missing ones leave it") {
  const std::string error = "cudaErrorInsufficientDriver\n";
  const auto first_in = [&](const std::string& log) { return judge(facts_in(log + error)).findings.at(0); };
  const Finding refuted = first_in(smi_table() + "torch 2.3.1+cu121\n");
  CHECK(refuted.id == "container.no-gpu");
  CHECK(refuted.alternatives == Strings{"driver.stub", "driver.missing"});
  const Finding lowered = first_in(smi_table() + "/usr/lib/python3\ntorch==2.3.1\n");
  CHECK(lowered.id == "container.no-gpu");
  CHECK(has(lowered.alternatives, "driver.too-old"));
  CHECK(first_in(smi_table()).id == "driver.too-old");
  CHECK(first_in(smi_table() + "torch 2.7.0+cu128\n").id == "driver.too-old");
}

TEST_CASE("a framework that fits the driver says nothing of another program") {
  const std::string log = smi_table() + "torch 2.3.1+cu121\nTriton Error [CUDA]: device kernel image is invalid";
  CHECK(roots_in(log) == Strings{"driver.too-old"});
}

TEST_CASE("a pass on the part of a machine that a log shows refutes nothing") {
  CHECK(roots_in("CUDA_VISIBLE_DEVICES=5 python a.py\nCUDA_ERROR_NO_DEVICE") == Strings{"access.hidden-by-env"});
  CHECK(roots_in(smi_table() + "couldn't communicate with the NVIDIA driver") == Strings{"driver.not-loaded"});
}

TEST_CASE("a success cancels only the failures before it") {
  const std::string works = "Is CUDA available: True\n";
  const std::string fails = "Found no NVIDIA driver on your system.\n";
  CHECK(roots_in(works + fails) == Strings{"driver.missing"});
  CHECK(roots_in(fails + works).empty());
  CHECK(roots_in(works + fails + works).empty());
  CHECK(roots_in(fails + works + works).empty());
  CHECK(judge(facts_in(works + "The kernel requires a compute capability of at least 8.0.")).status ==
        Status::undecided);
}

TEST_CASE("a failure between two successes never leaves a log healthy") {
  const std::string works = "Is CUDA available: True\n";
  const std::string fails = "No CUDA GPUs are available\n";
  CHECK(judge(facts_in(works + fails + works)).status == Status::undecided);
  CHECK(judge(facts_in(fails + works + fails + works)).status == Status::undecided);
}

TEST_CASE("a failure that comes again after the last success holds, however the log is laid out") {
  const std::string works = "Is CUDA available: True\n";
  std::string filler;
  while (filler.size() < std::size_t{1} << 20) filler += "reading the next shard of the data set\n";
  // A phrase, a pattern and a number.
  for (const std::string fails :
       {"No CUDA GPUs are available\n", "The job has 0 visible GPUs.\n", "cuInit returned 100\n"}) {
    INFO(fails);
    const Strings roots{"access.hidden-by-env"};
    CHECK(roots_in(fails + works).empty());
    CHECK(roots_in(cat(fails, works, fails)) == roots);
    CHECK(roots_in(cat(works, fails, works, fails)) == roots);
    CHECK(roots_in(replace_all(cat(fails, works, fails), "\n", " ")) == roots);
    CHECK(judge(facts_in(cat(fails, works, fails))).findings.at(0).evidence.at(0).line == 3);
  }
  const std::string fails = "No CUDA GPUs are available\n";
  CHECK(roots_in(cat(fails, works, filler, fails, filler)) == Strings{"access.hidden-by-env"});
  const std::string quiet = "torch.cuda.is_available() False\n";
  CHECK(judge(facts_in(cat(works, filler, quiet, filler, works, filler, quiet, filler))).status == Status::error);
  const std::string load = "Could not load dynamic library 'libcuda.so.1'; dlerror: x\n";
  CHECK(roots_in(cat(load, works, load)) == Strings{"driver.missing"});
}

TEST_CASE("a count of no GPUs after a success is a failure, and the CPU's entry in a list is none") {
  const std::string works = "Num GPUs Available: 1\n";
  const std::string entry = "name: \"/device:CPU:0\"\ndevice_type: \"CPU\"\n";
  CHECK(judge(facts_in(works + entry)).status == Status::ok);
  CHECK(judge(facts_in(works + entry + "Num GPUs Available: 0")).status == Status::error);
}

TEST_CASE("a listed package speaks only for the framework that it is") {
  CHECK(facts_in("jax 0.4.35\njax-rocm61-plugin 0.4.31\n").frameworks.at(0).version == "0.4.35");
  CHECK(facts_in("tensorflow 2.15.0\ntf-nightly-cpu 2.16.0.dev1\n").frameworks.at(0).version == "2.15.0");
  CHECK(roots_in("ImportError: libcudnn.so.9: cannot open shared object file\nnvidia-cudnn-cu12 9.1.0.70\n"
                 "tensorflow 2.13.0\nCuda compilation tools, release 12.2") == Strings{"library.not-on-path"});
}

TEST_CASE("a saved report may hold any name") {
  Facts facts = facts_in("Num GPUs Available: 1");
  facts.system.os.family = {"module-not-found", "log"};
  facts.log.symptoms.push_back({"harmless-in-a-later-release", "text", "log", 2});
  CHECK(judge(facts).status == Status::ok);
}

TEST_CASE("a failed import stands beside an unrelated fault, and under a related one") {
  const std::string import = "OSError: libcublas.so.12: cannot open shared object file\n";
  CHECK(roots_in("CUDA out of memory.\nCannot re-initialize CUDA in forked subprocess\n" + import) ==
        Strings{"access.forked", "library.missing"});
  CHECK(roots_in(import + "Could not load dynamic library 'libcufft.so.11'; dlerror: x") == Strings{"library.missing"});
}

TEST_CASE("a library's number is held against its own numbering") {
  const auto cause_of = [](const char* library, const char* cuda) {
    return roots_in(cat("ImportError: ", library, ": cannot open shared object file\ntorch 2.5.1+", cuda)).at(0);
  };
  CHECK(cause_of("libcufft.so.10", "cu124") == "library.wrong-version");
  CHECK(cause_of("libcufft.so.11", "cu124") == "library.missing");
  CHECK(cause_of("libcusparse.so.12", "cu118") == "library.wrong-version");
  CHECK(cause_of("libcurand.so.10", "cu124") == "library.missing");
}

TEST_CASE("any integrated Radeon beside a card is suspected, and none alone") {
  const std::string error = "HIP error: invalid device function\n";
  for (const char* gfx : {"gfx90c", "gfx1033", "gfx1103", "gfx1151", "gfx1152"}) {
    CHECK(roots_in(hsa_agent("gfx1201") + hsa_agent(gfx) + error) == Strings{"hardware.integrated-selected"});
    CHECK(roots_in(cat("ROCk module is loaded\n", hsa_agent(gfx),
                       "rocBLAS error: Cannot read TensileLibrary for GPU arch : ", gfx)) ==
          Strings{"package.arch-missing"});
  }
}

}  // namespace gpudoctor::testing
