"""enter.py PLAN COMMAND...: becomes COMMAND, inside the machine that the marshalled file PLAN describes.

The machine's files are laid over the host's in private user and mount namespaces, so the host sees no change and root
is not needed. The process keeps its pid, and the pids of other processes stay valid. COMMAND gets the variables
whose names start with GPUSIM_SET_, without that prefix.

It starts thousands of times, so it imports little: json alone would take a third of its time.
"""

import ctypes
import marshal
import os
import stat
import sys

NEW_MOUNTS, NEW_HOST_NAME, NEW_USERS = 0x20000, 0x4000000, 0x10000000
READ_ONLY, NO_DEVICES, REMOUNT, BIND, RECURSIVE, PRIVATE = 1, 4, 32, 0x1000, 0x4000, 0x40000
PREFIX = "GPUSIM_SET_"
libc = ctypes.CDLL(None, use_errno=True)


def require(status, what):
    if status != 0:
        sys.exit(f"cannot enter the simulated machine: {what}: {os.strerror(ctypes.get_errno())}")


def mount(source, target, kind="", flags=0, options=""):
    status = libc.mount(
        os.fsencode(source), os.fsencode(target), kind.encode(), ctypes.c_ulong(flags), options.encode()
    )
    require(status, f"mount {target}")


def restrict(target, flag):
    # A user namespace may not drop the flags that the host set.
    kept = os.statvfs(target).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
    mount("", target, flags=REMOUNT | BIND | kept | flag)


def bind(source, target):
    if not os.path.lexists(target):
        if os.path.islink(source):
            return os.symlink(os.readlink(source), target)
        os.makedirs(target if os.path.isdir(source) else os.path.dirname(target), exist_ok=True)
        if not os.path.isdir(source):
            os.close(os.open(target, os.O_CREAT, 0o644))
    mount(source, target, flags=BIND | RECURSIVE)


def become_user(uid):
    outer = {"uid_map": os.getuid(), "gid_map": os.getgid()}
    if outer["uid_map"] == 0:
        libc.setgroups(0, None)
    require(libc.unshare(NEW_USERS | NEW_MOUNTS | NEW_HOST_NAME), "unshare")
    for name, text in {"setgroups": "deny", **{name: f"{uid} {own} 1" for name, own in outer.items()}}.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)


class Root:
    def __init__(self, plan):
        self.tree, self.new, self.hidden = plan["tree"], plan["stage"] + "/root", set(plan["hidden"])
        self.holes = plan["stage"] + "/holes"
        mount("tmpfs", plan["stage"], "tmpfs")
        os.mkdir(self.new)
        mount("tmpfs", self.new, "tmpfs", options="mode=755")

    def merge(self, folder):
        """Gives a folder the entries of both, the machine's first."""
        own = os.listdir(self.tree + folder) if os.path.isdir(self.tree + folder) else []
        for path in {f"{folder}/{name}" for name in own + os.listdir(folder or "/")} - {"/usr", "/proc"}:
            mine, theirs = self.tree + path, path not in self.hidden and os.path.lexists(path)
            is_mixed = os.path.isdir(mine) or any(hidden.startswith(path + "/") for hidden in self.hidden)
            if theirs and is_mixed and os.path.isdir(path) and not os.path.islink(path) and not os.path.islink(mine):
                os.mkdir(self.new + path)
                self.merge(path)
            elif os.path.lexists(mine):
                bind(mine, self.new + path)
            elif theirs:
                bind(path, self.new + path)

    def overlay(self, folder):
        """The same for a folder with too many entries to mount one by one."""
        os.makedirs(self.holes + folder)
        for path in sorted(self.hidden):
            if path.startswith(folder + "/") and not any(path.startswith(other + "/") for other in self.hidden):
                os.makedirs(os.path.dirname(self.holes + path), exist_ok=True)
                os.mknod(self.holes + path, stat.S_IFCHR)
        os.mkdir(self.new + folder)
        layers = f"lowerdir={self.tree}{folder}:{self.holes}{folder}:{folder}"
        mount("overlay", self.new + folder, "overlay", options=layers)

    def patch_proc(self):
        """procfs takes no new entries, so only those that the host's kernel has are replaced."""
        bind("/proc", self.new + "/proc")
        bind(self.tree + "/proc/driver", self.new + "/proc/driver")
        for folder, _, names in os.walk(self.tree + "/proc"):
            for path in (f"{folder}/{name}".removeprefix(self.tree) for name in names):
                if os.path.exists(path) and not path.startswith("/proc/driver/"):
                    bind(self.tree + path, self.new + path)


def main():
    with open(sys.argv[1], "rb") as file:
        plan = marshal.load(file)
    folder = os.getcwd()
    if plan["real_users"]:
        require(libc.unshare(NEW_MOUNTS | NEW_HOST_NAME), "unshare")
    else:
        become_user(plan["uid"])
    mount("", "/", flags=RECURSIVE | PRIVATE)
    libc.sethostname(plan["host_name"].encode(), len(plan["host_name"].encode()))
    root = Root(plan)
    root.merge("")
    root.overlay("/usr")
    root.patch_proc()
    for path in plan["borrowed"]:
        if os.path.exists(path):
            bind(os.path.realpath(path), root.new + path)
    for path, source in plan["replaced"].items():
        bind(source, root.new + path)
    for path, access in plan["nodes"].items():
        if access != "denied":
            bind("/dev/null", root.new + path)
        if access == "blocked":
            restrict(root.new + path, NO_DEVICES)
    for path in plan["read_only"]:
        bind(root.new + path, root.new + path)
        restrict(root.new + path, READ_ONLY)
    mount("tmpfs", root.new + "/dev/shm", "tmpfs", options=f"size={plan['shm_mib']}m")
    os.chroot(root.new)
    os.chdir(folder if os.path.isdir(folder) else "/")
    # Python ignores these two signals, and the variables below are meant for the command alone.
    libc.signal(13, None), libc.signal(25, None)
    environment = {name.removeprefix(PREFIX): value for name, value in os.environ.items() if name.startswith(PREFIX)}
    os.execvpe(sys.argv[2], sys.argv[2:], environment)


if __name__ == "__main__":
    main()
