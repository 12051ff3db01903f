"""Imports one framework and doubles three numbers on the GPU. It runs in the user's Python, which may be 2.7.

Each function returns the device's name and the numbers, or None when the framework offers no GPU.
"""

import importlib
import os
import sys
import traceback

MYPY = False
if MYPY:
    from typing import Any

    Answer = tuple[Any, Any] | None

NUMBERS = [1.0, 2.0, 3.0]

# The ONNX model y = x + x, for a float vector of three.
DOUBLING_MODEL = (
    b"\x08\x07\x3a\x35\x0a\x0e\x0a\x01x\x0a\x01x\x12\x01y\x22\x03Add\x12\x01g"
    b"\x5a\x0f\x0a\x01x\x12\x0a\x0a\x08\x08\x01\x12\x04\x0a\x02\x08\x03"
    b"\x62\x0f\x0a\x01y\x12\x0a\x0a\x08\x08\x01\x12\x04\x0a\x02\x08\x03\x42\x02\x10\x0d"
)


def host_numbers():  # type: () -> Any
    return importlib.import_module("numpy").array(NUMBERS, dtype="float32")


def try_torch(torch):  # type: (Any) -> Answer
    for kind in ("cuda", "xpu"):
        api = getattr(torch, kind, None)
        if api and api.is_available():
            return api.get_device_name(0), (torch.tensor(NUMBERS, device=kind) * 2).tolist()
    return None


def try_tensorflow(tf):  # type: (Any) -> Answer
    name = tf.test.gpu_device_name()
    if not name:
        return None
    with tf.device(name):
        doubled = tf.constant(NUMBERS) * 2
    return name, doubled.numpy() if hasattr(doubled, "numpy") else tf.Session().run(doubled)


def try_jax(jax):  # type: (Any) -> Answer
    device = jax.devices()[0]
    if device.platform == "cpu":
        return None
    return device.device_kind, jax.device_put(host_numbers(), device) * 2


def try_onnxruntime(ort):  # type: (Any) -> Answer
    wanted = [name for name in ort.get_available_providers() if name.startswith(("CUDA", "ROCM", "MIGraphX", "Dml"))]
    if not wanted:
        return None
    if hasattr(ort, "preload_dlls"):
        ort.preload_dlls()
    session = ort.InferenceSession(DOUBLING_MODEL, providers=wanted[:1])
    doubled = session.run(None, {"x": host_numbers()})[0]
    return (wanted[0], doubled) if wanted[0] in session.get_providers() else None


def try_paddle(paddle):  # type: (Any) -> Answer
    if not paddle.get_device().startswith("gpu"):
        return None
    return paddle.get_device(), (paddle.to_tensor(NUMBERS) * 2).numpy()


def try_cupy(cupy):  # type: (Any) -> Answer
    if not cupy.cuda.is_available():
        return None
    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    return name, (cupy.asarray(host_numbers()) * 2).get()


def try_numba(numba):  # type: (Any) -> Answer
    cuda = importlib.import_module(numba.__name__ + ".cuda")
    if not cuda.is_available():
        return None

    def double(values):  # type: (Any) -> None
        values[cuda.grid(1)] *= 2

    on_device = cuda.to_device(host_numbers())
    cuda.jit(double)[1, len(NUMBERS)](on_device)
    return cuda.get_current_device().name, on_device.copy_to_host()


def try_pyopencl(cl):  # type: (Any) -> Answer
    try:
        devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    except cl.LogicError:  # no platform
        return None
    for device in devices:
        if device.type & cl.device_type.GPU:
            queue = cl.CommandQueue(cl.Context([device]))
            return device.name, (importlib.import_module("pyopencl.array").to_device(queue, host_numbers()) * 2).get()
    return None


def try_theano(theano):  # type: (Any) -> Answer
    vector = importlib.import_module("theano.tensor").fvector()
    double = theano.function([vector], theano.shared(host_numbers()) + vector)
    if not any("Gpu" in type(node.op).__name__ for node in double.maker.fgraph.toposort()):
        return None
    return theano.config.device, double(host_numbers())


def tell(key, value):  # type: (str, Any) -> None
    sys.stdout.write("\ngpudoctor-trial " + key + ":" + " ".join(str(value).split()) + "\n")
    sys.stdout.flush()


def main(name):  # type: (str) -> None
    # A folder called torch beside the user is not the installed package.
    sys.path[:] = [folder for folder in sys.path if folder]
    try:
        module = importlib.import_module(name)
        tell("version", getattr(module, "__version__", None) or getattr(module, "VERSION_TEXT", ""))
        answer = globals()["try_" + name](module)
        if answer is None:
            tell("result", "cpu_only")
        else:
            tell("device", answer[0])
            right = [float(value) for value in answer[1]] == [2 * value for value in NUMBERS]
            tell("result", "ran_on_gpu" if right else "wrong_result")
    except Exception as error:
        traceback.print_exc()
        tell("error", type(error).__name__ + ": " + str(error))
    sys.stderr.flush()
    os._exit(0)  # some frameworks hang or crash while the interpreter shuts down


main(sys.argv[1])
