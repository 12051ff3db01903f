"""Hand-written training loops with one known bottleneck each: loops.py NAME SECONDS.

They need only the standard library. Each prints its steps a second.
"""

import ctypes
import mmap
import multiprocessing
import os
import random
import socket
import sys
import tempfile
import threading
import time
import zlib
from pathlib import Path

from harness.cuda_job import Gpu


def repeat(step, seconds):
    start, count = time.monotonic(), 0
    while time.monotonic() - start < seconds:
        step()
        count += 1
    return count / (time.monotonic() - start)


def run_on(gpu, seconds):
    gpu.launch(seconds)
    gpu.synchronize()


def crunch(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(200))


def packed_sample():
    path = Path(tempfile.mkdtemp(dir=os.environ.get("JOB_FOLDER"))) / "sample.z"
    path.write_bytes(zlib.compress(bytes(random.choices(range(40), k=500_000))))
    return path


def unpack(path):
    return sum(len(zlib.decompress(path.read_bytes())) for _ in range(6))


def loads_in_main(seconds):
    sample, gpu = packed_sample(), Gpu()
    return repeat(lambda: (unpack(sample), run_on(gpu, 0.003)), seconds)


def fed_by_pool(seconds, workers, gpu_seconds):
    sample = packed_sample()
    with multiprocessing.get_context("fork").Pool(workers) as pool:
        gpu = Gpu(spins=False)
        ahead = [pool.apply_async(unpack, [sample]) for _ in range(2 * workers)]

        def step():
            ahead.pop(0).get()
            ahead.append(pool.apply_async(unpack, [sample]))
            run_on(gpu, gpu_seconds)

        rate = repeat(step, seconds)
        # A pool that is ended in the middle of its tasks can deadlock.
        pool.close()
        pool.join()
        return rate


def too_few_workers(seconds):
    return fed_by_pool(seconds, 1, 0.003)


def workers_keep_up(seconds):
    return fed_by_pool(seconds, 2, 0.12)


def many_workers(seconds):
    return fed_by_pool(seconds, int(os.environ["WORKERS"]), 0.003)


def workers_come_and_go(seconds):
    sample, gpu = packed_sample(), Gpu()

    def step():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.map(unpack, [sample] * 5)
        run_on(gpu, 0.01)

    return repeat(step, seconds)


def slow_server(seconds):
    with socket.create_server(("127.0.0.1", 0)) as server:
        line = socket.create_connection(server.getsockname())
        far_end, _ = server.accept()

    def serve():
        while far_end.recv(1):
            time.sleep(0.05)
            far_end.sendall(b"x")

    threading.Thread(target=serve, daemon=True).start()
    gpu = Gpu()

    def step():
        line.sendall(b"?")
        line.recv(1)
        run_on(gpu, 0.004)

    return repeat(step, seconds)


def slow_pipe(seconds):
    gpu = Gpu()
    return repeat(lambda: (sys.stdin.buffer.readline(), run_on(gpu, 0.004)), seconds)


def cold_disk(seconds):
    path, gpu, room = packed_sample(), Gpu(), mmap.mmap(-1, 64 << 20)
    path.write_bytes(os.urandom(len(room)))
    file = os.open(path, os.O_RDONLY | os.O_DIRECT)
    return repeat(lambda: (os.preadv(file, [room], 0), run_on(gpu, 0.001)), seconds)


def tiny_kernels(seconds):
    gpu = Gpu()
    return repeat(lambda: run_on(gpu, 1e-6), seconds)


def computes_between_steps(seconds):
    gpu = Gpu()
    return repeat(lambda: (crunch(0.03), run_on(gpu, 0.004)), seconds)


def keeps_interpreter(seconds):
    """The worst case for a sampler: Python code that never waits.

    Gives the time at the end of each millisecond in which it was not held up. Unlike a count of steps, that does not
    follow the processor's speed.
    """
    gpu, times, undisturbed = Gpu(), [], 0
    print("ready", flush=True)
    start = last = time.monotonic()
    while last - start < seconds:
        gap = time.monotonic() - last
        last += gap
        undisturbed += gap if gap < 5e-6 else 0
        if undisturbed > 0.001:
            times.append(last)
            undisturbed = 0
            if len(times) % 100 == 0:
                gpu.launch(0.05)
    return times


def never_opens_gpu(seconds):
    return repeat(lambda: crunch(0.01), seconds)


def spins(seconds):
    gpu = Gpu()
    gpu.allocate(int(os.environ.get("MIB", "500")))
    return repeat(lambda: run_on(gpu, 0.2), seconds)


def takes_turns(seconds):
    gpu = Gpu()
    return repeat(lambda: (run_on(gpu, 0.03), time.sleep(0.07)), seconds)


def save_checkpoint():
    crunch(0.4)
    time.sleep(0.8)


def evaluate():
    crunch(0.5)
    time.sleep(0.7)


def pauses(seconds):
    crunch(1)
    gpu = Gpu()
    for pause in (save_checkpoint, evaluate, lambda: None):
        rate = repeat(lambda: run_on(gpu, 0.1), seconds / 3)
        pause()
    return rate


def one_rank_stalls(seconds):
    """The rank that waits keeps launching kernels, as NCCL spins."""
    context = multiprocessing.get_context("spawn")
    delivered = context.Semaphore(0)
    ranks = []
    for rank in range(2):
        os.environ["RANK"] = str(rank)
        ranks.append(context.Process(target=run_rank, args=(rank, delivered, seconds)))
        ranks[-1].start()
    for process in ranks:
        process.join()
    return 0


def run_rank(rank, delivered, seconds):
    sample, gpu = packed_sample(), Gpu(rank, spins=False)

    def all_reduce():
        end = time.monotonic() + 1
        while not delivered.acquire(block=False) and time.monotonic() < end:
            run_on(gpu, 0.03)

    def slow_step():
        unpack(sample)
        run_on(gpu, 0.003)
        delivered.release()

    repeat(slow_step if rank == 1 else lambda: (all_reduce(), run_on(gpu, 0.02)), seconds)


def serve(seconds, gpu_seconds, cpu_seconds):
    """Each token takes this long on the card and on the CPU. It has the library that SERVER_LIBRARY names."""
    ctypes.CDLL(os.environ["SERVER_LIBRARY"])
    gpu = Gpu() if gpu_seconds else None
    return repeat(lambda: (gpu and run_on(gpu, gpu_seconds), crunch(cpu_seconds)), seconds)


def serves_on_gpu(seconds):
    return serve(seconds, 0.1, 0.002)


def serves_on_both(seconds):
    return serve(seconds, 0.005, 0.03)


def serves_on_cpu(seconds):
    return serve(seconds, 0, 0.03)


if __name__ == "__main__":
    print(globals()[sys.argv[1]](float(sys.argv[2])))
