"""Taking away any one fact of any machine never makes a rule certain of a new error, nor a faulty machine healthy."""

import json

import pytest
from harness.catalog import CASES


def each_without_one_fact(node, path=""):
    """Changes the tree in place, and yields the path of the fact that is unreadable meanwhile."""
    for key, child in list(node.items() if isinstance(node, dict) else enumerate(node)):
        if isinstance(child, dict) and ("value" in child or "absent" in child) and "test" not in child:
            node[key] = {"absent": "failed", "source": child.get("source") or "removed"}
            yield f"{path}.{key}"
            node[key] = child
        if isinstance(child, dict | list):
            yield from each_without_one_fact(child, f"{path}.{key}")


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_neither_an_error_nor_health_comes_of_a_missing_fact(name, new_machine, gpudoctor):
    checked = CASES[name].build(new_machine).check("--no-kernels", *CASES[name].options)
    report = {"schema_version": 1, "facts": checked.facts}
    variants = {path: json.dumps(report) for path in each_without_one_fact(checked.facts, "facts")}
    # fleet judges them all in one run; only those with a new root cause need a closer look.
    stream = "".join(f"{path}: {text}\n" for path, text in variants.items())
    fleet = gpudoctor("fleet", "--json", "-", input=stream).json["fleet"]
    assert fleet["machines"] == len(variants) > 40
    invented = []
    for group in fleet["groups"]:
        for path in group["machines"] if group["id"] not in checked.ids else []:
            finding = gpudoctor("explain", "--json", "-", input=variants[path]).finding(group["id"])
            if (finding["severity"], finding["confidence"]) == ("error", "certain"):
                invented.append((path, group["id"]))
    assert invented == []
    if checked.primary:
        # The kernel log and a server's journal need rights, so health does not rest on them.
        assert set(fleet["healthy"]) - {"facts.system.kernel.events", "facts.programs.0.server.offload"} == set()
