#include "probes/collect.hpp"

#include "os/os.hpp"
#include "os/process.hpp"
#include "os/trust.hpp"
#include "probes/apis/cold_start.hpp"
#include "probes/apis/nvidia.hpp"
#include "probes/apis/opencl/environment.hpp"
#include "probes/apis/opencl/opencl.hpp"
#include "probes/bench/kernels.hpp"
#include "probes/platform.hpp"
#include "probes/programs/native/programs.hpp"
#include "probes/programs/python/python.hpp"
#include "probes/programs/python/trial.hpp"
#include "probes/system/nvidia/files.hpp"
#include "probes/system/nvidia/toolkit.hpp"
#include "probes/system/variables.hpp"

namespace gpudoctor {

Facts collect(const Host& host, const Survey& survey, RunningProcess* client) {
  const double deadline = now() + driver_timeout(host, survey.timeout);
  Facts facts;
  facts.source = host.is_live() ? FactSource::machine : FactSource::image;
  if (survey.interpreter && host.is_live()) vouch_for(*survey.interpreter);
  // Before any driver call, which may load a module, create device nodes or wake a card.
  probe_platform(host, facts);
  facts.system.variables = probe_variables(host);

  const RunningProcess own_client = client || survey.kernels || survey.deep ? open_driver_client(host) : nullptr;
  if (client) *client = own_client;
  std::vector<StuckCall> stuck_in_nvidia;
  std::vector<StuckCall> stuck_in_opencl;
  in_parallel({
      [&] {
        if (survey.drivers && host.is_live()) stuck_in_nvidia = ask_nvidia_drivers(host, facts.nvidia, deadline);
      },
      [&] {
        if (survey.opencl) stuck_in_opencl = probe_opencl(host, facts.opencl, deadline);
      },
      [&] {
        if (survey.toolkits) facts.toolkits = probe_toolkits(host, deadline);
      },
      [&] {
        if (!survey.python) return;
        probe_python(host, survey, facts);
        facts.programs = probe_programs(host);
      },
  });
  facts.stuck_calls = std::move(stuck_in_nvidia);
  facts.stuck_calls.insert(facts.stuck_calls.end(), stuck_in_opencl.begin(), stuck_in_opencl.end());
  if (survey.opencl) facts.opencl.environment = probe_environment_opencl(host, facts);
  probe_fabric_manager(host, facts);
  correlate_devices(facts);
  // After NVML was asked, so that the trial does not count as another user of the card.
  if (survey.deep && host.is_live() && facts.python.executable) {
    try_frameworks(host, facts.python, deadline, facts.frameworks);
  }
  if (survey.kernels && host.is_live()) probe_kernels(host, facts, deadline);
  facts.system.untrusted_places = untrusted_places_met();
  facts.system.dead_mounts = native::dead_mounts_met();
  return facts;
}

}  // namespace gpudoctor
