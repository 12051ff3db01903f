"""`watch` on real programs with one known bottleneck each, whose kernels run on a simulated card."""

import json
import sys

import pytest
from harness import amd, cards, nvidia, pci, watching
from harness.environments import library
from harness.watching import loop, pipeline

LOADER = "workload.data-loader-bound"


@pytest.mark.parametrize(
    ("command", "cause", "says"),
    [
        (loop("loads_in_main"), LOADER, "in unpack"),
        (loop("too_few_workers"), LOADER, "workers: "),
        (loop("slow_server"), "workload.io-bound", "in step"),
        (loop("tiny_kernels"), "workload.too-small", "small steps"),
        (pipeline("loads"), LOADER, "no Python program"),
    ],
    ids=["main", "workers", "network", "tiny", "c++"],
)
def test_a_bottleneck_is_named(machine, command, cause, says):
    nvidia.install(machine)
    seen = watching.watch(machine, command)
    assert (seen.job.code, seen.report.problems) == (0, [cause])
    assert says in seen.evidence(cause)
    assert "at most" in seen.evidence(cause)
    lines = [
        (one["source"], one["text"].split("%")[1])
        for one in seen.report.finding(cause)["evidence"]
        if "% in " in one["text"] and not one["text"].startswith("workers")
    ]
    assert len(lines) == len(set(lines))
    assert seen.workload["idle_share"] > 0.3


@pytest.mark.parametrize("command", [loop("workers_keep_up"), loop("pauses", 6)], ids=["workers", "spin and pauses"])
def test_a_busy_gpu_gets_no_warning(machine, command):
    nvidia.install(machine)
    assert watching.watch(machine, command).report.json["status"] == "ok"


def test_one_slow_rank_is_found_beside_a_gpu_that_spins(machine):
    nvidia.install(machine, count=2)
    seen = watching.watch(machine, loop("one_rank_stalls"))
    assert seen.report.problems == [LOADER]
    assert seen.report.finding(LOADER)["subject"] == "/device:GPU:1"
    assert "rank 1 " in seen.evidence(LOADER)


def test_a_hot_full_card_beside_an_unused_one(machine):
    nvidia.install(machine, count=2, throttle="sw_thermal")
    seen = watching.watch(machine, loop("spins"), env={"CUDA_VISIBLE_DEVICES": "0,1", "MIB": 11700})
    assert set(seen.report.problems) == {"hardware.throttled", "workload.memory-pressure", "workload.gpus-unused"}


def test_a_neighbour_in_a_container_whose_driver_gives_the_hosts_ids(machine):
    nvidia.container(machine, pid_offset=5_000_000, processes=(cards.Process(4_900_000, 2000),), neighbour_load=0.7)
    seen = watching.watch(machine, loop("takes_turns"))
    assert seen.report.problems == ["workload.gpu-shared"]
    assert seen.workload["contact"] == "inferred"
    assert seen.workload["gpus"][0]["other_pids"] == [4_900_000]


def test_a_job_on_the_cpu_is_checked_with_its_own_variables(machine):
    nvidia.install(machine, processes=(cards.Process(4_900_000, 2000),), neighbour_load=0.9)
    seen = watching.watch(machine, ["env", "CUDA_VISIBLE_DEVICES=", *loop("never_opens_gpu", 4)])
    assert seen.report.primary == "access.hidden-by-env"
    assert seen.report.finding("workload.on-cpu")["caused_by"] == "access.hidden-by-env"
    assert seen.report.values["python"]["executable"] == sys.executable
    assert "gpudoctor-" not in seen.report.values["system"]["variables"]["PYTHONPATH"]
    assert "cuLaunchKernel" not in machine.calls()


def test_with_no_target_it_watches_what_uses_the_gpu(machine):
    nvidia.install(machine)
    seen = watching.attach(machine, loop("loads_in_main", 200), "--duration", 4, by_pid=False)
    assert (seen.job.code, seen.report.problems) == (0, [LOADER])
    assert "install py-spy" in seen.evidence(LOADER)


def test_an_amd_card_is_read_from_sysfs(machine):
    card = amd.install(machine)
    machine.attributes(pci.folder_of(machine, card.address), gpu_busy_percent=9)
    opens = 'exec 8</dev/kfd 9</dev/dri/renderD128; exec "$@"'
    seen = watching.watch(machine, ["sh", "-c", opens, "sh", *loop("never_opens_gpu", 5)])
    assert seen.report.problems == ["workload.host-bound"]
    assert seen.workload["idle_share"] == 0.91


def test_too_short_a_sample_is_undecided_also_when_it_is_explained_later(machine):
    nvidia.install(machine)
    seen = watching.attach(machine, loop("loads_in_main", 200), "--duration", 1)
    assert (seen.job.code, seen.report.json["status"], seen.report.problems) == (3, "undecided", [])
    assert "steady state" in machine.run("explain", "-", input=seen.job.stdout).stdout.splitlines()[0]


def test_nothing_to_watch_is_undecided(machine):
    nvidia.install(machine)
    result = machine.run("watch")
    assert result.code == 3
    assert "--pid" in result.stdout


def test_host_work_is_named_and_a_page_shows_it_as_text_beside_the_timeline(machine):
    nvidia.install(machine)
    script = machine.folder / "<b>job.py"
    script.write_bytes((watching.JOBS / "loops.py").read_bytes())
    seen = watching.watch(machine, [sys.executable, script, "computes_between_steps", 5])
    assert seen.report.problems == ["workload.host-bound"]
    assert "in crunch" in seen.evidence("workload.host-bound")
    saved = json.dumps(seen.report.json)
    page = machine.run("explain", "-", "--format", "html", "--lang", "zh", input=saved).stdout
    assert page.count("<svg") >= 4
    assert "&lt;b&gt;job.py" in page
    assert "<b>job" not in page


@pytest.mark.parametrize("action", ["hang", "crash"])
def test_a_driver_that_fails_is_named_and_the_job_goes_on(machine, action):
    nvidia.install(machine)
    machine.fault("nvmlDeviceGetUtilizationRates", action)
    seen = watching.watch(machine, loop("spins", 1), "--timeout", 1)
    assert (seen.job.code, seen.report.primary) == (0, "driver.unresponsive")
    assert seen.rate > 0


@pytest.mark.parametrize(
    ("name", "problems", "headline"),
    [
        ("serves_on_gpu", [], "llama.cpp works on the GPU"),
        ("serves_on_both", ["memory.partial-offload"], "llama.cpp runs part of the model on the CPU"),
        ("serves_on_cpu", ["workload.on-cpu"], "llama.cpp is running on the CPU"),
    ],
)
def test_where_a_server_works(desktop, tmp_path, name, problems, headline):
    engine = library(tmp_path / "libllama.so", defines=["llama_decode"])
    report = watching.watch(desktop, loop(name), env={"SERVER_LIBRARY": engine}).report
    assert report.problems == problems and headline in report.json["headline"]
    assert all("-ngl" in report.fix_text(cause) and "torch" not in report.fix_text(cause).lower() for cause in problems)
