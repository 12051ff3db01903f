"""Ollama: its folders of back ends, its service, and the server that is running."""

import shlex

import pytest
from harness import amd, cards, nvidia, program
from harness.environments import library
from harness.programs import Ollama, executable, ggml_cuda, ggml_hip, ggml_vulkan, install_vulkan_driver, judge, outcome

STARTED = 'msg="server config" env="map[OLLAMA_DEBUG:INFO]"'
ON_CPU = 'msg="inference compute" id=cpu library=cpu compute="" name=cpu'
ON_GPU = 'msg="inference compute" id=GPU-1 library=CUDA compute=8.6 name=CUDA0'
WAITS = '#include <stdio.h>\n#include <unistd.h>\nint main() { puts("ready"), fflush(stdout), sleep(600); }\n'


@pytest.fixture
def ollama(desktop):
    return Ollama(desktop)


def follow_fix(machine, result, cause):
    """Runs the printed command on the machine's files, where sudo and systemctl do nothing."""
    command = result.finding(cause)["fixes"][0]["command"].replace("/etc/", f"{machine.tree}/etc/")
    assert command.endswith("sudo systemctl daemon-reload && sudo systemctl restart ollama.service")
    assert program.run(["sh", "-c", f'sudo() {{ "$@"; }}; systemctl() {{ :; }}; {command}']).code == 0


def test_a_cpu_build_is_found_without_being_named(machine, ollama):
    result = machine.check("--no-kernels")
    assert outcome(result) == ("warning", ["package.cpu-build"])
    assert "ollama.com/install.sh" in result.fix_text("package.cpu-build")
    assert (judge(machine, "ollama").code, machine.run("check", "--require", "ollama").code) == (1, 1)


def test_a_folder_for_a_newer_driver_is_no_fault(machine, ollama):
    ollama.with_cuda()
    assert machine.check("--no-kernels").json["headline"] == "Ollama 0.32.1 can use your RTX 3060"
    codes = [machine.run("check", "--require", one).code for one in ("ollama>=0.30", "ollama>=0.40", "llama.cpp")]
    assert codes == [0, 1, 1]


@pytest.mark.parametrize(
    ("version", "card", "driver", "problems"),
    [
        ("0.32.1", cards.RTX_3060, "535.104.05", ["driver.too-old"]),
        ("0.12.6", cards.RTX_3060, "535.104.05", []),
        ("0.32.1", cards.RTX_3060, "550.54.14", []),
        ("0.32.1", cards.GTX_1080_TI, "550.54.14", ["driver.too-old"]),
        ("0.32.1", cards.GTX_1080_TI, "580.95.05", []),
        ("0.32.1", cards.K80, "470.82.01", ["package.arch-missing"]),
    ],
)
def test_the_driver_that_it_needs(machine, version, card, driver, problems):
    nvidia.install(machine, card, driver)
    Ollama(machine, version).with_cuda()
    assert judge(machine, "ollama").problems == problems


def test_a_later_folder_takes_the_card_when_the_first_is_broken(machine):
    nvidia.install(machine, cards.RTX_3060, "580.95.05")
    ollama = Ollama(machine).with_cuda()
    (ollama.libraries / "cuda_v12/libcublas.so.12").unlink()
    assert judge(machine, "ollama").json["status"] == "ok"
    (ollama.libraries / "cuda_v13/libcublas.so.13").unlink()
    assert judge(machine, "ollama").problems == ["library.missing"]


def test_a_radeon_that_its_rocblas_lacks_gets_the_override_in_a_drop_in(machine):
    amd.install(machine, cards.RX_6600)
    ggml_hip(Ollama(machine).as_service().libraries / "rocm", ["gfx1030", "gfx1032"], ["gfx1030"])
    result = judge(machine, "ollama", env={"HSA_OVERRIDE_GFX_VERSION": "10.3.0"})
    assert result.problems == ["package.arch-missing"]
    follow_fix(machine, result, "package.arch-missing")
    assert judge(machine, "ollama").json["status"] == "ok"


def test_a_radeon_without_the_rocm_folder(machine):
    amd.install(machine)
    Ollama(machine).with_cuda()
    assert judge(machine, "ollama").problems == ["package.wrong-vendor"]


@pytest.mark.parametrize(("version", "problems"), [("0.32.1", []), ("0.13.0", ["workload.on-cpu"])])
def test_vulkan_is_off_by_default_in_older_releases(machine, version, problems):
    amd.install(machine)
    install_vulkan_driver(machine, "libvulkan_radeon.so")
    ggml_vulkan(Ollama(machine, version).with_cuda().libraries / "vulkan")
    assert judge(machine, "ollama").problems == problems
    assert judge(machine, "ollama", env={"OLLAMA_VULKAN": "1"}).json["status"] == "ok"


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ('Environment="OLLAMA_HOST=0.0.0.0" "CUDA_VISIBLE_DEVICES=-1"', "access.hidden-by-env"),
        ("Environment=OLLAMA_DEBUG=1 \\\n  CUDA_VISIBLE_DEVICES=3", "access.hidden-by-env"),
        ("EnvironmentFile=-/etc/default/ollama", "access.hidden-by-env"),
        ("Environment=OLLAMA_LLM_LIBRARY=cpu", "workload.on-cpu"),
        ("PrivateDevices=yes", "access.permission"),
    ],
)
def test_the_units_settings_decide_and_the_fix_holds(machine, ollama, setting, cause):
    ollama.with_cuda().as_service(drop_in=setting)
    machine.write("/etc/default/ollama", '# GPUs\nCUDA_VISIBLE_DEVICES=""\n')
    assert machine.check("--no-kernels").finding(cause)["severity"] == "warning"
    result = judge(machine, "ollama")
    assert (result.code, result.problems) == (1, [cause])
    follow_fix(machine, result, cause)
    assert judge(machine, "ollama").json["status"] == "ok"


def test_the_shells_variables_do_not(machine, ollama):
    hidden = {"CUDA_VISIBLE_DEVICES": "", "OLLAMA_LLM_LIBRARY": "cpu"}
    ollama.with_cuda()
    assert judge(machine, "ollama", env=hidden).code == 1
    ollama.as_service()
    assert judge(machine, "ollama", env=hidden).json["status"] == "ok"


def test_settings_that_cannot_be_read_leave_it_undecided(machine, ollama):
    ollama.with_cuda().as_service(drop_in="EnvironmentFile=/etc/ollama.env")
    machine.write("/etc/ollama.env", "CUDA_VISIBLE_DEVICES=", mode=0)
    assert judge(machine, "ollama").json["status"] == "undecided"
    result = machine.check("--no-kernels")
    assert (result.json["status"], [one["name"] for one in result.json["not_checked"]]) == ("ok", ["ollama"])


@pytest.mark.parametrize(("groups", "problems"), [(["render"], []), ([], ["access.permission"])])
def test_the_services_groups_decide_and_not_this_users(machine, groups, problems):
    amd.install(machine, access="denied")
    ggml_hip(Ollama(machine).as_service(groups).libraries / "rocm", ["gfx1030"])
    result = judge(machine, "ollama")
    assert outcome(result) == ("error" if problems else "ok", problems)
    assert not problems or "usermod -aG render ollama && sudo systemctl restart" in result.fix_text(problems[0])


def test_the_service_may_run_another_copy_than_the_path_has(machine, ollama, tmp_path):
    ollama.as_service()
    ggml_cuda(tmp_path / "own/lib/ollama/cuda_v12")
    own = executable(tmp_path / "own/bin/ollama")
    assert judge(machine, "ollama", env={"PATH": own.parent}).problems == ["package.cpu-build"]
    assert judge(machine, own).json["status"] == "ok"


@pytest.mark.parametrize(
    ("journal", "problems"),
    [
        ([STARTED, ON_CPU], ["workload.on-cpu"]),
        ([STARTED, ON_CPU, STARTED, ON_GPU, "load_tensors: offloaded 33/33 layers to GPU"], []),
        ([STARTED, ON_CPU, "Stopped Ollama Service."], []),
        ([STARTED, ON_GPU, "load_tensors: offloaded 19/81 layers to GPU"], ["memory.partial-offload"]),
    ],
)
def test_the_journal_since_the_last_start(machine, ollama, journal, problems):
    ollama.with_cuda().as_service().with_journal(*journal)
    result = judge(machine, "ollama")
    assert result.problems == problems
    advice = {"workload.on-cpu": "systemctl restart ollama", "memory.partial-offload": "OLLAMA_CONTEXT_LENGTH"}
    assert all(advice[cause] in result.fix_text(cause) for cause in problems)


def test_the_fallback_follows_from_its_cause(machine, ollama):
    ollama.as_service().with_journal(STARTED, ON_CPU)
    assert judge(machine, "ollama").finding("workload.on-cpu")["caused_by"] == "package.cpu-build"


def check_beside(machine, server):
    check = shlex.join([str(program.PROGRAM), "check", "--json", "--no-kernels", "--program", "ollama"])
    ready = shlex.quote(str(machine.folder / "ready"))
    wait = f"until [ -s {ready} ]; do sleep 0.05; done"
    return machine.execute("sh", "-c", f"rm -f {ready}; {server} >{ready} & pid=$!; {wait}; {check}; kill $pid")


def test_a_server_that_was_started_by_hand_keeps_its_variables(machine, ollama):
    ollama.with_cuda().as_service()
    executable(machine.path("/usr/local/bin/ollama"), source=WAITS)
    assert check_beside(machine, "CUDA_VISIBLE_DEVICES=-1 ollama serve").problems == ["access.hidden-by-env"]
    assert check_beside(machine, "ollama serve").problems == []


@pytest.mark.parametrize(("back_end", "problems"), [("libggml-cpu.so", ["workload.on-cpu"]), ("libggml-cuda.so", [])])
def test_the_runner_shows_where_the_model_is(machine, ollama, tmp_path, back_end, problems):
    ollama.with_cuda()
    needs = [library(tmp_path / back_end, defines=["compute"])]
    runner = executable(tmp_path / "runner", source=WAITS, needs=needs, rpath="$ORIGIN")
    starts = f"""
        #include <sys/prctl.h>
        #include <unistd.h>
        int main() {{
          if (!fork()) prctl(PR_SET_PDEATHSIG, 9), execl("{runner}", "runner", "--model", "m", NULL);
          sleep(600);
        }}"""
    executable(machine.path("/usr/local/bin/ollama"), source=starts)
    assert check_beside(machine, "ollama serve").problems == problems


def test_a_report_shows_the_program_and_its_variables_and_no_secret(machine, ollama):
    ollama.with_cuda().as_service(drop_in="Environment=OLLAMA_CONTEXT_LENGTH=32768 OLLAMA_API_KEY=hunter2hunter2")
    page = machine.run("report", "--no-kernels", "--format", "markdown").stdout
    readable = page.partition("<!-- gpudoctor data -->")[0].replace("\\", "")
    assert all(part in readable for part in ("Ollama", "0.32.1", "OLLAMA_CONTEXT_LENGTH", "32768"))
    assert "hunter2" not in page


def test_a_saved_report_is_judged_alike(machine, ollama, tmp_path):
    ollama.with_cuda().as_service(drop_in="Environment=CUDA_VISIBLE_DEVICES=-1")
    machine.run("report", "--no-kernels", "--program", "ollama", "-o", tmp_path / "saved.json")
    result = machine.run("explain", "--json", tmp_path / "saved.json")
    assert (result.code, result.problems) == (1, ["access.hidden-by-env"])


@pytest.mark.parametrize(
    "command",
    ["/usr/bin/env ollama serve", "/usr/bin/nice -n 5 /usr/local/bin/ollama serve", "/bin/sh -c 'ollama serve'"],
)
def test_a_unit_may_start_it_through_a_wrapper(machine, ollama, command):
    ollama.with_cuda().as_service(drop_in=f"ExecStart=\nExecStart={command}\nEnvironment=CUDA_VISIBLE_DEVICES=-1")
    assert judge(machine, "ollama").problems == ["access.hidden-by-env"]


def test_a_variable_in_the_units_command_is_changed_there(machine, ollama):
    ollama.with_cuda().as_service(drop_in="ExecStart=/usr/bin/env CUDA_VISIBLE_DEVICES=-1 ollama serve")
    assert "systemctl edit --full" in judge(machine, "ollama").fix_text("access.hidden-by-env")


def test_the_fix_beats_a_file_of_variables(machine):
    amd.install(machine, cards.RX_6600)
    ggml_hip(
        Ollama(machine).as_service(drop_in="EnvironmentFile=/etc/ollama").libraries / "rocm", ["gfx1030", "gfx1100"]
    )
    machine.write("/etc/ollama", "HSA_OVERRIDE_GFX_VERSION=11.0.0\n")
    for _ in range(2):
        if (result := judge(machine, "ollama")).primary:
            follow_fix(machine, result, result.primary)
    assert judge(machine, "ollama").json["status"] == "ok"


@pytest.mark.parametrize(
    "hides", ["GGML_VK_VISIBLE_DEVICES=-1", "VK_ICD_FILENAMES=/usr/share/vulkan/icd.d/libvulkan_lvp.so.json"]
)
def test_vulkan_stands_in_unless_the_unit_hides_it_too(machine, ollama, hides):
    ggml_vulkan(ollama.with_cuda().libraries / "vulkan")
    for driver in ("libGLX_nvidia.so.0", "libvulkan_lvp.so"):
        install_vulkan_driver(machine, driver)
    ollama.as_service(drop_in="Environment=CUDA_VISIBLE_DEVICES=-1")
    assert judge(machine, "ollama", env=dict([hides.split("=")])).json["status"] == "ok"
    machine.append("/etc/systemd/system/ollama.service.d/override.conf", f"Environment={hides}\n")
    assert judge(machine, "ollama").problems == ["access.hidden-by-env"]


@pytest.mark.parametrize(("mask", "expected"), [("0", ("ok", [])), ("1", ("error", ["package.arch-missing"]))])
def test_the_units_mask_chooses_the_card(machine, mask, expected):
    nvidia.install(machine, cards.RTX_3060, "580.95.05")
    nvidia.install(machine, cards.GTX_1080_TI, "580.95.05")
    libraries = Ollama(machine).as_service(drop_in=f"Environment=CUDA_VISIBLE_DEVICES={mask}").libraries
    ggml_cuda(libraries / "cuda_v13", ["compute_75"], 13, (9, 0))
    assert outcome(judge(machine, "ollama")) == expected
    assert machine.run("check", "--require", "ollama").code == int(mask)


def test_its_runner_must_start(machine, ollama):
    server = ollama.with_cuda().libraries / "llama-server"
    executable(server, needs=[library(machine.folder / "libllama.so")])
    assert judge(machine, "ollama").problems == ["library.missing"]
    server.unlink()
    assert judge(machine, "ollama").problems == ["package.broken-install"]


def test_a_closed_folder_is_no_cpu_build(machine, ollama):
    ollama.with_cuda().libraries.chmod(0)
    assert outcome(judge(machine, "ollama")) == ("undecided", [])
    ollama.libraries.chmod(0o755)


def test_the_variable_is_blamed_that_turns_off_the_folder_that_works(machine, ollama):
    ollama.with_cuda()
    assert "unset OLLAMA_LLM_LIBRARY" in judge(machine, "ollama", env={"OLLAMA_LLM_LIBRARY": "cuda_v13"}).fix_text(
        "workload.on-cpu"
    )


def test_a_radeon_that_rocm_has_dropped_is_sent_to_vulkan(machine):
    amd.install(machine, cards.RX_580)
    libraries = Ollama(machine).libraries
    ggml_hip(libraries / "rocm", ["gfx1030"])
    ggml_vulkan(libraries / "vulkan")
    assert judge(machine, "ollama").problems == ["vulkan.no-driver"]
