"""turner2004 against the machine's limits: memory, growth with length, threads, start-up and peak.

python benchmarks/scaling.py [memory] [growth] [threads] [startup] [batch] [peak]
"""

from __future__ import annotations

import math
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import RNA, random_sequences, seconds

import rnagc
from rnagc.codegen.program import plan
from rnagc.codegen.recurrence import Gap
from rnagc.codegen.toolchain import flags

OURS = "import rnagc; model = rnagc.load('turner2004'); run = lambda x: "
JOBS = {
    "MFE": OURS + "model.fold(x, 'best')",
    "pair probabilities": OURS + "model.ensemble(x).pair_probabilities",
}
PEERS = {
    "MFE": "import RNA; run = RNA.fold",
    "pair probabilities": "import RNA\n"
    "def run(x): c = RNA.fold_compound(x); c.exp_params_rescale(c.mfe()[1]); c.pf()",
}
MEASURE = """
import sys, time
def peak(): return int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1000
x = sys.stdin.read()
run(x[:20])
before, start = peak(), time.process_time()
run(x)
print(time.process_time() - start, peak() - before, peak())
"""
PEAK = """
#include <stdio.h>
#include <time.h>
typedef double V __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));
int main(int count, char **unused) {
  V sum[12], factor = (V){0} + 0.5 * count;
  for (int k = 0; k < 12; k++) sum[k] = factor + k;
  const clock_t start = clock();
  for (int step = 0; step < 100000000; step++)
    _Pragma("GCC unroll 12") for (int k = 0; k < 12; k++) sum[k] = sum[k] * factor + factor;
  for (int k = 1; k < 12; k++) sum[0] += sum[k];
  printf("%g %g", 12e8 * sizeof(V) / 8 * CLOCKS_PER_SEC / (clock() - start), sum[0][0]);
}
"""


def in_process(job: str, length: int) -> list[float]:
    """CPU seconds, the megabytes that the job adds to its process, and the process's peak."""
    command, [sequence] = [sys.executable, "-c", job + MEASURE], random_sequences(length)
    return list(map(float, subprocess.check_output(command, input=sequence, text=True).split()))


def command_seconds(*arguments: str, rounds: int = 1, **environment: str) -> float:
    command = [sys.executable, "-m", "rnagc.cli", *arguments]
    run = partial(subprocess.run, command, env=os.environ | environment, check=True)
    return seconds(partial(run, stdout=subprocess.DEVNULL), rounds=rounds, clock=time.perf_counter)[
        0
    ]


def memory() -> None:
    for task in JOBS:
        (_, ours, whole), (_, peer, its) = (in_process(job[task], 3000) for job in (JOBS, PEERS))
        print(f"{task} at 3,000 nt: {ours:.0f} MB, ViennaRNA {peer:.0f} MB;", end=" ")
        print(f"whole process {whole:.0f} MB and {its:.0f} MB")


def growth() -> None:
    for task, job in JOBS.items():
        small, large = in_process(job, 1000), in_process(job, 10_000)
        powers = [math.log10(b / a) for a, b in zip(small, large, strict=True)]
        print(f"{task} at 10,000 nt: {large[0]:.1f} s, {large[1]:,.0f} MB;", end=" ")
        print(f"from 1,000 nt, time grows as n^{powers[0]:.2f} and memory as n^{powers[1]:.2f}")


def threads() -> None:
    fold = rnagc.load("turner2004").fold_many
    cases = {
        "1 x 5,000 nt": random_sequences(5000),
        "10,000 x 100 nt": random_sequences(100, 10_000),
    }
    for title, sequences in cases.items():
        for decoder in ("best", "centroid"):
            fold(["GGGAAACCC"], decoder)
            runs = (partial(fold, sequences, decoder, threads=count) for count in (1, 2))
            one, two = seconds(*runs, clock=time.perf_counter)
            print(f"{title}, {decoder}: {one:.2f} s, on two threads {two:.2f} s ({one / two:.2f}x)")


def startup() -> None:
    with TemporaryDirectory() as folder:
        trna = Path(folder, "trna.txt")
        trna.write_text(next(rnagc.read(Path(__file__).parents[1] / "examples/rnas.fa")).sequence)
        fold = ("fold", str(trna), "-m", "turner2004")
        first = command_seconds(*fold, RNAGC_CACHE=f"{folder}/a")
        print(f"a tRNA: {first:.1f} s at first, then {command_seconds(*fold, rounds=10):.3f} s")
        whole = command_seconds(
            "compile", "nearest_neighbor", "-o", folder, RNAGC_CACHE=f"{folder}/b"
        )
        print(f"rnagc compile nearest_neighbor, with an empty cache: {whole:.1f} s")


def batch() -> None:
    sequences = random_sequences(100, 20_000)
    with TemporaryDirectory() as folder:
        path = Path(folder, "batch.fa")
        path.write_text("".join(f">{k}\n{x}\n" for k, x in enumerate(sequences)))
        ours = command_seconds("fold", str(path), "-m", "turner2004", "-j", "1")
    peer = 20 * seconds(lambda: list(map(RNA.fold, sequences[::20])))[0]
    print(f"rnagc fold -j 1 on 20,000 x 100 nt: {ours:.1f} s;", end=" ")
    print(f"ViennaRNA, from every 20th: {peer:.0f} s ({peer / ours:.0f}x)")


def peak() -> None:
    """Multiply-adds as the recurrences are written: two per step, and three for a split."""
    with TemporaryDirectory() as folder:
        options = [flag for flag in flags("sum") if flag != "-shared"]
        subprocess.run(
            ["cc", *options, "-xc", "-", "-o", f"{folder}/a"], input=PEAK, text=True, check=True
        )
        rate = float(subprocess.check_output([f"{folder}/a"]).split()[0])
    model = rnagc.load("turner2004")
    program = plan(model.grammar)
    nodes = [node for node in program.schedule.nodes if not node.exterior]
    terms = [term for node in nodes for term in node.terms if term.parts]
    gaps = [[p.most - p.least + 1 for p in term.parts if isinstance(p, Gap)] for term in terms]
    # Two runs share one limit, which leaves a triangle of their lengths.
    steps = sum(
        sizes[0] * (sizes[0] + 1) // 2 if len(sizes) == 2 else math.prod(sizes) for sizes in gaps
    )
    splits = sum(len(term.refs) == 2 for term in terms)
    for n in (300, 1000, 3000):
        [sequence] = random_sequences(n)
        work = n**2 / 2 * (2 * steps + 3 * splits * n / 3 * 6 / 16)
        [took] = seconds(lambda x=sequence: model.ensemble(x).pair_probabilities, rounds=2)
        print(f"{n} nt: {work / 1e9:.2f} G multiply-adds at {work / took / 1e9:.1f} G/s,", end=" ")
        print(f"{work / took / rate:.0%} of the core's {rate / 1e9:.0f} G/s")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["memory", "growth", "threads", "startup", "batch", "peak"]:
        {f.__name__: f for f in (memory, growth, threads, startup, batch, peak)}[part]()
