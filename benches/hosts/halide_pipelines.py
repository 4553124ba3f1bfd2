"""Writes the two pipelines that are timed, and Halide's runtimes, to a folder."""

import runpy
import sys
from pathlib import Path
from typing import Any

tests = runpy.run_path(str(Path(__file__).parents[2] / "engine/halide/tests/pipelines.py"))
hl, x, y = tests["hl"], tests["x"], tests["y"]


def median(on_gpu: bool) -> tuple[Any, list[Any]]:
    """One kernel: the median of the medians of five rows of five."""
    source = hl.ImageParam(hl.Float(32), 2, "source")
    edged, result = hl.BoundaryConditions.repeat_edge(source), hl.Func("result")

    def middle(values: list[Any]) -> Any:
        a, b, c, d, e = values
        low, high = hl.max(hl.min(a, b), hl.min(c, d)), hl.min(hl.max(a, b), hl.max(c, d))
        return hl.max(hl.min(low, high), hl.min(hl.max(low, high), e))

    result[x, y] = middle([middle([edged[x + dx, y + dy] for dx in range(-2, 3)]) for dy in range(-2, 3)])
    return tests["tile"](result, 32, 8), [source]


for pipeline in [tests["pyramid"], median]:
    tests["write"](sys.argv[1], pipeline, on_gpu=True)
tests["write_runtime"](f"{sys.argv[1]}/cpu_runtime.o", "host")
tests["write_runtime"](f"{sys.argv[1]}/vulkan_runtime.o", "host-vulkan")
print(hl.install_dir())
