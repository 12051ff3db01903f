"""Holds a fix's kind and flags against what its command and its English text say."""

import re

KINDS = {
    "set-variable": r"^(export |unset |\$env:(?!CONDA_OVERRIDE)|Remove-Item Env:)|\b(Unset)?Environment=",
    "install": r"\b(pip|conda|mamba|apt|dnf|zypper|winget|ubuntu-drivers)\b.* (un|re)?install\b|pacman -S|apt purge",
    "run": r"modprobe|reboot|systemctl enable|usermod|mokutil --import|tee |nvidia-smi .*(-pl|-pm|-c|-mig|-rgc) ",
    "inspect": r"dmesg|ldconfig -p|journalctl|lspci|pip list|^gpudoctor |^nvidia-smi",
}
ROOT_WITHOUT_SUDO = r"^mkdir -p /etc/|^winget |Enable-PnpDevice|install\.sh \| sh$"


def verify_fix(fix):
    command = fix["command"] or ""
    assert (fix["kind"] == "manual") == (not command), fix
    evident = next((kind for kind, pattern in KINDS.items() if re.search(pattern, command)), None)
    assert evident in (None, fix["kind"]), fix
    assert fix["needs_root"] == bool("sudo" in command.split() or re.search(ROOT_WITHOUT_SUDO, command)), fix
    if re.search(r"([Tt]hen|and) reboot\b", fix["text"]) or command in ("sudo reboot", "Restart-Computer"):
        assert fix["needs_reboot"], fix
    if fix["kind"] == "set-variable" or "pip install" in command:
        assert not fix["needs_reboot"], fix
