"""Native programs, judged from their files. Where the real loader can say, it must agree."""

import shutil

import pytest
from harness import amd, cards, intel, nvidia, pe
from harness.environments import Environment, fat_binary, for_riscv, library
from harness.machine import LIBRARIES
from harness.programs import (
    executable,
    ggml_cuda,
    ggml_hip,
    ggml_vulkan,
    gpu_code,
    install_vulkan_driver,
    judge,
    llama_cpp,
    outcome,
    texts,
)


@pytest.fixture
def app(tmp_path):
    return tmp_path / "my app"


def solver(app, targets=("sm_86",), runtime=12, isa=(8, 4), **options):
    cudart = library(app / f"lib/libcudart.so.{runtime}", defines=["cudaMalloc"])
    options = {"needs": [cudart], "calls": ["cudaMalloc"], "rpath": "$ORIGIN/../lib"} | options
    return executable(app / "bin/solver", code=fat_binary(targets, isa), **options)


def test_an_unknown_program_that_fits(desktop, app):
    result = judge(desktop, solver(app))
    assert (result.code, result.json["headline"]) == (0, "solver can use your RTX 3060")
    [program] = result.facts["programs"]
    assert (program["name"], program["backends"], program["architectures"]) == ("solver", ["cuda"], ["sm_86"])
    assert desktop.execute(app / "bin/solver").code == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"targets": ["sm_90"]}, "package.arch-missing"),
        ({"runtime": 13}, "driver.too-old"),
        ({"targets": ["compute_80"], "isa": (8, 8)}, "driver.too-old"),
        ({"rpath": ""}, "library.not-on-path"),
    ],
)
def test_an_unknown_program_that_does_not(desktop, app, options, cause):
    result = judge(desktop, solver(app, **options))
    assert (result.code, result.problems) == (1, [cause])
    assert "torch" not in result.fix_text(cause).lower() and "pip" not in result.fix_text(cause)
    assert (desktop.execute(app / "bin/solver").code != 0) == cause.startswith("library")


def test_a_missing_library_and_a_missing_symbol(desktop, app):
    helper = library(app / "lib/libhelper.so", defines=["integrate"])
    path = solver(app, needs=[helper], calls=["integrate"], constants=["cuLibraryLoadData"])
    assert outcome(judge(desktop, path)) == ("ok", [])
    library(helper, defines=["old_step"])
    assert (judge(desktop, path).problems, desktop.execute(path).code) == (["library.abi"], 127)
    helper.unlink()
    assert (judge(desktop, path).problems, desktop.execute(path).code) == (["library.missing"], 127)


@pytest.mark.parametrize(
    ("constants", "expected"),
    [
        (["cuLibraryLoadData"], ("ok", [])),
        (["cuLibraryLoadData", "cuMemDiscardBatchAsync"], ("error", ["driver.too-old"])),
        ([], ("undecided", [])),
    ],
)
def test_a_static_runtime_shows_its_release(desktop, app, constants, expected):
    path = executable(app / "miner", code=fat_binary(["sm_86"]), constants=constants)
    assert outcome(judge(desktop, path)) == expected


def test_a_library_that_is_opened_by_name_is_likely_needed(desktop, app):
    result = judge(desktop, solver(app, constants=["libcublas.so.12"]))
    assert (result.problems, result.finding("library.missing")["confidence"]) == (["library.missing"], "likely")
    library(app / "lib/libcublas.so.12")
    assert outcome(judge(desktop, app / "bin/solver")) == ("ok", [])


def test_plugins_that_the_program_names(desktop, app):
    path = executable(app / "render", constants=["libdevice_cuda.so", "libggml-hip.so"], rpath="$ORIGIN")
    ggml_hip(app, ["gfx1030"]).with_name("libamdhip64.so.6").unlink()
    assert judge(desktop, path).primary == "package.wrong-vendor"
    ggml_cuda(app, name="libdevice_cuda.so", rpath="$ORIGIN")
    assert outcome(judge(desktop, path)) == ("ok", [])


def test_a_program_without_gpu_code_is_undecided_and_no_fault(desktop, app):
    for program in (executable(app / "tool"), "ls", app):
        result = judge(desktop, program)
        assert outcome(result) == ("undecided", [])
        assert result.finding("package.cpu-build")["severity"] == "info"


def test_a_program_that_only_names_the_driver_blames_no_other_vendor(machine, app):
    amd.install(machine)
    assert outcome(judge(machine, executable(app / "player", constants=["libcuda.so.1"]))) == ("undecided", [])


def test_a_folder_is_judged_by_its_gpu_code_and_not_by_its_helpers(desktop, app):
    executable(app / "updater")
    runtime = library(app / "runtime/libcudart.so.12")
    library(app / "plugins/a/b/gpu.so", needs=[runtime], sections=gpu_code("sm_86"))
    assert outcome(judge(desktop, app)) == ("ok", [])
    runtime.unlink()
    assert judge(desktop, app).problems == ["library.missing"]


def test_a_run_path_to_the_stub(desktop, app):
    stub = library(app / "cuda/stubs/libcuda.so.1")
    assert judge(desktop, executable(app / "tool", needs=[stub], rpath=stub.parent)).problems == ["driver.stub"]


def test_a_damaged_program_and_one_for_another_processor(desktop, app):
    path = solver(app)
    whole = path.read_bytes()
    path.write_bytes(whole[:5000])
    assert judge(desktop, path).problems == ["package.broken-install"]
    path.write_bytes(for_riscv(whole))
    assert judge(desktop, path).primary == "package.platform-unsupported"


def test_a_script_is_undecided(desktop):
    desktop.script("/usr/local/bin/launch", "exec something")
    result = judge(desktop, "launch")
    assert outcome(result) == ("undecided", []) and "script" in result.json["headline"]


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("no-such", "no command on the PATH"),
        ("./no/such", "no such file"),
        ("/etc/passwd", "neither a program"),
        (" ", "needs a name"),
    ],
)
def test_a_name_that_is_no_program_is_refused(desktop, name, says):
    result = desktop.run("check", "--program", name)
    assert result.code == 2 and says in result.stderr


def test_a_windows_program_in_an_image(desktop):
    desktop.write("/Windows/System32/kernel32.dll", pe.dll(exports=["Sleep"]))
    desktop.write("/app/solver.exe", pe.dll(["cudart64_12.dll"], targets=["sm_86"]))
    result = judge(desktop, "/app/solver.exe", "--root", desktop.tree)
    assert (result.problems, result.facts["programs"][0]["architectures"]) == (["library.missing"], ["sm_86"])
    desktop.write("/app/cudart64_12.dll", pe.dll())
    assert judge(desktop, "/app/solver.exe", "--root", desktop.tree).problems == []


def test_a_cpu_build_of_llama_cpp_is_a_warning_until_it_is_named(desktop, app):
    path = llama_cpp(app)
    found = desktop.check("--no-kernels", env={"PATH": f"{app}:/usr/bin"})
    assert (found.code, *outcome(found)) == (0, "warning", ["package.cpu-build"])
    assert "-DGGML_CUDA=ON" in found.fix_text("package.cpu-build") and "-ngl" in found.fix_text("package.cpu-build")
    for name in (path, app):
        assert outcome(judge(desktop, name)) == ("error", ["package.cpu-build"])


def test_a_cpu_build_is_no_fault_without_a_gpu(machine, app):
    assert outcome(judge(machine, llama_cpp(app))) == ("warning", ["hardware.no-gpu"])


def test_one_back_end_that_loads_is_enough(desktop, app):
    path = llama_cpp(app)
    cuda, hip = ggml_cuda(app, rpath="$ORIGIN"), ggml_hip(app, ["gfx1030"], rpath="$ORIGIN")
    (app / "libamdhip64.so.6").unlink()
    assert outcome(judge(desktop, path)) == ("ok", [])
    assert [desktop.execute(path, back_end).code for back_end in (cuda, hip)] == [0, 1]
    (app / "libcublas.so.12").unlink()
    assert (judge(desktop, path).problems, desktop.execute(path, cuda).code) == (["library.missing"], 1)


def test_linked_back_ends_must_all_load(desktop, app):
    path = llama_cpp(app, [ggml_cuda(app, rpath="$ORIGIN"), ggml_hip(app, ["gfx1030"], rpath="$ORIGIN")])
    assert (outcome(judge(desktop, path)), desktop.execute(path).code) == (("ok", []), 0)
    (app / "libamdhip64.so.6").unlink()
    assert (judge(desktop, path).problems, desktop.execute(path).code) == (["library.missing"], 127)


def test_a_back_end_for_the_integrated_gpu_does_not_excuse_a_broken_one(desktop, app):
    amd.install(desktop, cards.RAPHAEL)
    ggml_cuda(app, ["sm_90"], rpath="$ORIGIN")
    ggml_hip(app, ["gfx1036"], rpath="$ORIGIN")
    assert judge(desktop, llama_cpp(app)).problems == ["package.arch-missing"]


def test_a_back_end_where_ggml_does_not_look(desktop, app):
    back_end = ggml_cuda(app / "lib", rpath="$ORIGIN")
    path = executable(app / "bin/llama-cli", needs=[library(app / "lib/libggml.so")], rpath="$ORIGIN/../lib")
    assert "export GGML_BACKEND_PATH=" in judge(desktop, path).fix_text("workload.on-cpu")
    assert outcome(judge(desktop, path, env={"GGML_BACKEND_PATH": back_end})) == ("ok", [])


@pytest.mark.parametrize(("driver", "problems"), [("535.104.05", ["driver.too-old"]), ("550.54.14", [])])
def test_code_packed_with_zstd_needs_a_later_driver(machine, app, driver, problems):
    nvidia.install(machine, cards.RTX_3060, driver)
    code = bytearray(fat_binary(["sm_86"]))
    code[16 + 0x29] |= 0x80
    ggml_cuda(app, code=code, rpath="$ORIGIN")
    assert judge(machine, llama_cpp(app)).problems == problems


@pytest.mark.parametrize(
    ("driver", "expected"),
    [("libvulkan_radeon.so", ("ok", [])), ("libvulkan_lvp.so", ("error", ["vulkan.no-driver"]))],
)
def test_a_vulkan_build_needs_a_driver_for_the_card(machine, app, driver, expected):
    amd.install(machine)
    install_vulkan_driver(machine, driver)
    assert outcome(judge(machine, llama_cpp(app, [ggml_vulkan(app, rpath="$ORIGIN")]))) == expected


def test_koboldcpp_packed_and_unpacked(desktop, app):
    packed = executable(app / "koboldcpp-linux-x64")
    assert "--unpack" in judge(desktop, packed).json["headline"]
    library(app / "koboldcpp_default.so")
    (app / "koboldcpp.py").write_text('KcppVersion = "1.99"\n')
    assert "--gpulayers" in judge(desktop, app).fix_text("package.cpu-build")
    ggml_cuda(app, name="koboldcpp_cublas.so")
    assert judge(desktop, app).json["headline"] == "KoboldCpp 1.99 can use your RTX 3060"


def ffmpeg(app, *constants):
    codecs = library(app / "libavcodec.so.61", sections=texts("FFmpeg version 7.1", *constants))
    return executable(app / "ffmpeg", needs=[codecs], rpath="$ORIGIN")


@pytest.mark.parametrize(
    ("card", "least", "has_library", "problems"),
    [
        (cards.RTX_3060, "550.54.14", True, []),
        (cards.RTX_3060, "610.00", True, ["driver.too-old"]),
        (cards.RTX_3060, "550.54.14", False, ["library.missing"]),
        (cards.A100, "550.54.14", True, ["hardware.no-feature"]),
    ],
)
def test_nvenc(machine, app, card, least, has_library, problems):
    nvidia.install(machine, card, "570.86.15")
    if has_library:
        library(machine.path(f"{LIBRARIES}/libnvidia-encode.so.1"))
    result = judge(machine, ffmpeg(app, "libnvidia-encode.so.1", least))
    assert outcome(result) == ("error" if problems else "ok", problems)


def test_ffmpeg_is_judged_only_when_it_is_named(desktop, app):
    path = ffmpeg(app)
    assert outcome(desktop.check("--no-kernels", env={"PATH": f"{app}:/usr/bin"})) == ("ok", [])
    assert "--enable-nvenc" in judge(desktop, path).fix_text("package.cpu-build")


def test_ffmpeg_on_another_vendors_card_is_undecided(machine, app):
    amd.install(machine)
    assert outcome(judge(machine, ffmpeg(app, "libnvidia-encode.so.1"))) == ("undecided", [])


def test_comfyui_is_judged_with_its_own_python(desktop, app):
    (app / "comfy").mkdir(parents=True)
    (app / "comfy/model_management.py").touch()
    (app / "comfyui_version.py").write_text('__version__ = "0.3.60"\n')
    venv = Environment(app / "venv")
    assert judge(desktop, app).problems == ["package.wrong-python"]
    venv.torch(cuda=None)
    assert outcome(judge(desktop, app)) == ("error", ["package.cpu-build"])
    shutil.rmtree(venv.folder)
    Environment(venv.folder).torch()
    assert judge(desktop, app).json["headline"].startswith("ComfyUI 0.3.60 can use your RTX 3060")


def test_a_web_ui_that_is_told_to_use_the_cpu(desktop, app):
    (app / "modules").mkdir(parents=True)
    (app / "modules/sd_models.py").touch()
    Environment(app / "venv").torch()
    (app / "webui-user.sh").write_text('#export COMMANDLINE_ARGS="--use-cpu all"\n')
    assert outcome(judge(desktop, app)) == ("ok", [])
    (app / "webui-user.sh").write_text('export COMMANDLINE_ARGS="--api --use-cpu all"\n')
    assert outcome(judge(desktop, app)) == ("error", ["workload.on-cpu"])


def test_a_named_program_makes_the_frameworks_faults_warnings(desktop, app, venv):
    result = judge(desktop, solver(app), "--python", venv.torch(cuda=None).folder)
    assert (result.code, *outcome(result)) == (0, "warning", ["package.cpu-build"])


def test_a_working_program_does_not_excuse_a_cpu_framework(desktop, app, venv):
    llama_cpp(app, [ggml_cuda(app, rpath="$ORIGIN")])
    result = desktop.check("--no-kernels", "--python", venv.torch(cuda=None).folder, env={"PATH": f"{app}:/usr/bin"})
    assert outcome(result) == ("error", ["package.cpu-build"])


def test_a_named_program_counts_beside_requirements(desktop, app):
    assert judge(desktop, solver(app), "--require", "vram>=8GiB").code == 0
    assert judge(desktop, solver(app, ["sm_90"]), "--require", "vram>=8GiB").code == 1


def test_vulkan_needs_neither_level_zero_nor_the_first_card(new_machine, app):
    path = llama_cpp(app, [ggml_vulkan(app, rpath="$ORIGIN")])
    arc, mixed = new_machine(), new_machine()
    intel.install(arc)
    install_vulkan_driver(arc, "libvulkan_intel.so")
    assert outcome(judge(arc, path)) == ("ok", [])
    assert arc.run("check", "--require", "llama.cpp", env={"PATH": app}).code == 0
    nvidia.install(mixed)
    amd.install(mixed, cards.RX_7900_XTX)
    install_vulkan_driver(mixed, "libvulkan_radeon.so")
    assert "7900" in judge(mixed, path).json["headline"] and judge(mixed, path).code == 0


def test_llama_cpp_takes_its_options_from_variables_too(desktop, app):
    path = llama_cpp(app, [ggml_cuda(app, rpath="$ORIGIN")])
    assert judge(desktop, path, env={"LLAMA_ARG_N_GPU_LAYERS": "0"}).problems == ["workload.on-cpu"]
    assert judge(desktop, path, env={"LLAMA_ARG_N_GPU_LAYERS": "99"}).problems == []


def test_a_folders_executable_must_start(desktop, app):
    needs = [ggml_cuda(app / "lib", name="libengine.so"), library(desktop.folder / "libgone.so")]
    executable(app / "bin/solver", needs=needs)
    assert judge(desktop, app).problems == ["library.missing"]


def test_a_script_or_project_is_judged_by_its_packages(desktop, app):
    solver(app)
    Environment(app / ".venv").torch(cuda=None)
    (app / "train.py").write_text("import os\nimport torch.nn\n")
    for path in (app / "train.py", app):
        assert outcome(judge(desktop, path)) == ("error", ["package.cpu-build"])


def test_a_name_with_a_space_leaves_no_report_of_an_image(desktop):
    desktop.write("/Users/Mira Okonkwo/solver.exe", pe.dll(targets=["sm_86"]))
    page = desktop.run("report", "--json", "--root", desktop.tree, "--program", "/Users/Mira Okonkwo/solver.exe").stdout
    assert "solver.exe" in page and "Mira" not in page and "Okonkwo" not in page
