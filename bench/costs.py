"""The CPU time that a conversation costs each process, in the race's workloads."""

import sys
import time

import psutil

from bench.common import load, running, seconds_of_cpu

SECONDS = 10


with running() as stack:
    for workload in sys.argv[1:] or ["throughput", "latency"]:
        load(stack, workload, "--warmup=1", "--seconds=1")
        before, [earlier] = seconds_of_cpu(stack), stack.sql("SELECT count(*) FROM runs")
        idle, began = psutil.cpu_times().idle, time.monotonic()
        figures = load(stack, workload, "--warmup=0", f"--seconds={SECONDS}")
        idle = (psutil.cpu_times().idle - idle) / (time.monotonic() - began) / psutil.cpu_count()
        used, [later] = seconds_of_cpu(stack) - before, stack.sql("SELECT count(*) FROM runs")
        each = {role: 1000 * s / (later["count"] - earlier["count"]) for role, s in used.items()}
        print(
            f"{workload}: {figures['conversations_per_s']} a second,",
            f"median {figures['p50_ms']} ms,",
            f"{idle:.0%} idle. {sum(each.values()):.2f} ms of CPU each:",
            ", ".join(f"{role} {ms:.2f}" for role, ms in each.items()),
        )
