"""Machines that are unsafe for root, or that would hang a careless reader."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import nvidia, opencl, program
from harness.machine import LIBRARIES


@pytest.fixture
def as_root(new_machine):
    return new_machine(user="root")


def open_folder(machine, path):
    machine.mkdir(path)
    machine.path(path).chmod(0o777)
    return path


def mentions(result, place):
    return place in json.dumps(result.finding("access.untrusted-path")["evidence"])


def test_root_loads_no_driver_from_a_folder_that_others_can_write(as_root):
    nvidia.install(as_root)
    as_root.remove(f"{LIBRARIES}/libcuda*", f"{LIBRARIES}/libnvidia*", "/etc/OpenCL")
    nvidia.install_libraries(as_root, folder=open_folder(as_root, "/opt/shared"))
    result = as_root.check(env={"LD_LIBRARY_PATH": "/opt/shared"})
    assert as_root.calls() == set()
    assert mentions(result, "/opt/shared")
    assert "driver.missing" not in result.ids
    assert (result.code, "/opt/shared" in result.json["headline"]) == (3, True)
    for requirement in ("cuda", "gpu", "vram>=1GiB"):
        assert as_root.check("--require", requirement, env={"LD_LIBRARY_PATH": "/opt/shared"}).code == 3

    as_root.path("/opt/shared").chmod(0o755)
    result = as_root.check("--no-kernels", env={"LD_LIBRARY_PATH": "/opt/shared"})
    assert "cuInit" in as_root.calls()
    assert "access.untrusted-path" not in result.ids


def test_root_loads_no_driver_that_others_can_rewrite(as_root):
    nvidia.install(as_root)
    as_root.remove("/etc/OpenCL")
    for library in as_root.path(LIBRARIES).glob("lib[cn]*.so.*.*"):
        library.chmod(0o777)
    assert mentions(as_root.check(), "libcuda.so.1")
    assert as_root.calls() == set()


def test_root_loads_no_icd_that_others_can_register(as_root):
    opencl.install(as_root, "odd", opencl.INTEL, [])
    as_root.path(opencl.VENDORS).chmod(0o777)
    result = as_root.check("--no-kernels")
    assert as_root.calls() == set()
    assert mentions(result, "odd.icd")
    assert "opencl.broken-icd" not in result.ids


@pytest.mark.parametrize("entry", ["", ".", "bin/..", "/opt/shared"])
def test_root_runs_no_program_from_the_current_folder_or_an_open_one(as_root, tmp_path, entry):
    ran = tmp_path / "ran"
    for name in ("gcc", "nvcc", "python", "python3", "pip", "bin/nvcc"):
        as_root.script(f"/opt/shared/{name}", f"echo $0 >> {ran}")
    if entry == "/opt/shared":
        open_folder(as_root, entry)
    script = f"cd /opt/shared && PATH={entry}:/usr/bin exec {program.PROGRAM} check --json --no-kernels --deep"
    result = as_root.execute("/bin/sh", "-c", script)
    assert not ran.exists()
    assert "access.untrusted-path" in result.ids


def test_an_ordinary_user_may_load_from_anywhere(machine):
    nvidia.install(machine)
    machine.remove(f"{LIBRARIES}/libcuda*")
    nvidia.install_libraries(machine, folder=open_folder(machine, "/opt/shared"))
    result = machine.check("--no-kernels", env={"LD_LIBRARY_PATH": "/opt/shared"})
    assert result.gpus[0]["usable"]
    assert "access.untrusted-path" not in result.ids


# Mounts a FUSE file system that nobody serves, as a dead NFS server would look, and runs the rest of its arguments.
DEAD_MOUNT = """
import ctypes, os, subprocess, sys
options = f"fd={os.open('/dev/fuse', os.O_RDWR)},rootmode=40000,user_id=0,group_id=0"
assert ctypes.CDLL(None).mount(b"dead", sys.argv[1].encode(), b"fuse", 0, options.encode()) == 0
sys.exit(subprocess.run(sys.argv[3:], env=os.environ | {"PATH": sys.argv[2], "PYTHONPATH": sys.argv[2]}).returncode)
"""


@pytest.mark.skipif(not os.access("/dev/fuse", os.W_OK), reason="needs FUSE")
@pytest.mark.parametrize("way", ["nfs/bin", "link"])
def test_a_dead_mount_on_a_search_path_is_named(tmp_path, way):
    (tmp_path / "nfs").mkdir()
    (tmp_path / "link").symlink_to("nfs/bin")
    command = ["unshare", "-Urm", sys.executable, "-c", DEAD_MOUNT, tmp_path / "nfs", f"{tmp_path / way}:/usr/bin"]
    result = program.run([*command, program.PROGRAM, "--json", "--no-kernels"], env=program.base_environment())
    assert str(tmp_path / "nfs") in result.finding("access.dead-mount")["evidence"][0]["text"]


def test_fifos_and_link_loops_in_place_of_files(machine):
    nvidia.install(machine)
    files = [path for path in machine.tree.rglob("*") if path.is_file() and not path.is_symlink()]
    for number, path in enumerate(sorted(files)):
        path.unlink()
        os.mkfifo(path) if number % 2 else path.symlink_to(path.name)
    result = program.run([program.PROGRAM, "check", "--json", "--root", machine.tree])
    assert result.json["status"] != "ok"
    assert "internal error" not in result.stderr


def test_a_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([program.PROGRAM, "causes"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def wait_until(condition):
    limit = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < limit
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("preload", ["", program.BUILD / "sim/slow_spawn.so"], ids=["running", "starting"])
@pytest.mark.parametrize("times", [1, 2])
def test_an_interrupt_leaves_no_child(tmp_path, number, preload, times):
    started = tmp_path / "pid"
    (tmp_path / "gcc").write_text(
        f"#!/bin/sh\nsleep 600 &\necho $! > {started}.new\nmv {started}.new {started}\nwait\n"
    )
    (tmp_path / "gcc").chmod(0o755)
    environment = program.changed(
        program.base_environment(), {"PATH": f"{tmp_path}:/usr/bin:/bin", "LD_PRELOAD": preload}
    )
    doctor = subprocess.Popen([program.PROGRAM, "check"], env=environment)
    wait_until(started.exists)
    for _ in range(times):
        doctor.send_signal(number)
        time.sleep(0.02)  # or the kernel would merge the two
    assert doctor.wait() == -number
    wait_until(lambda: not is_running(int(started.read_text())))
