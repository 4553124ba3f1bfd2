"""Times Heddle inside Halide and VapourSynth, and its filters for video, each beside its peer."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent


def target(what: str, value: float, least: float) -> None:
    print(f"  {'met   ' if value >= least else 'MISSED'} {what}: {value:.2f} (≥ {least})", flush=True)


def output_of(command: list[str | Path]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def link_halide(built: Path) -> list[Path]:
    """The program on Heddle, and on Halide's own runtime. They are kept until the library changes."""
    folder, library = built / "halide", built / "libheddle_halide.a"
    programs = [folder / "on_heddle", folder / "on_halide"]
    if all(it.exists() for it in programs) and not (library.exists() and library.stat().st_mtime > programs[0].stat().st_mtime):
        return programs
    folder.mkdir(exist_ok=True)
    halide = output_of([sys.executable, "-B", HERE / "halide_pipelines.py", folder]).strip()
    common: list[str | Path] = ["g++", "-std=c++17", "-O2", "-s", HERE / "halide_calls.cpp", "-I", folder, "-I", f"{halide}/include"]
    common += [folder / "pyramid.o", folder / "median.o", "-Wl,--gc-sections"]
    output_of([*common, folder / "cpu_runtime.o", library, "-o", programs[0]])
    output_of([*common, folder / "vulkan_runtime.o", "-o", programs[1]])
    return programs


def gpu_mebibytes() -> int:
    query: list[str | Path] = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(output_of(query).split()[0]) if shutil.which("nvidia-smi") else 0


def peak_memory(command: list[str | Path]) -> int:
    idle, peak = gpu_mebibytes(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, gpu_mebibytes() - idle)
    return peak


def halide(built: Path) -> None:
    programs = link_halide(built)
    # With its default settings, Halide's allocator fails in the pyramid. This rounds its sizes up to multiples of 256 bytes.
    os.environ["HL_VK_ALLOC_CONFIG"] = "0:0:0:0:256"
    for name, size, travels, least in [
        ("pyramid", ["1920", "1080"], "0", 3),
        ("pyramid", ["1920", "1080"], "1", 3),
        ("median", ["3840", "2160"], "0", 1),
    ]:
        (ours, our_sum), (theirs, their_sum) = (map(float, output_of([it, name, *size, travels]).split()[-2:]) for it in programs)
        if abs(our_sum - their_sum) > 1e-6 * abs(their_sum):
            sys.exit(f"the sums of {name} differ: {our_sum} and {their_sum}")
        case = f"Halide's {name} at {'×'.join(size)}{', from and to the host' if travels == '1' else ''}"
        target(f"{case}: {ours:.0f} µs against {theirs:.0f}", theirs / ours, least)
    if shutil.which("nvidia-smi"):
        sizes = [["1920", "1080"], ["64", "64"]]
        ours, our_base, theirs, their_base = (peak_memory([it, "pyramid", *size, "0"]) for it in programs for size in sizes)
        target(f"the pyramid's GPU memory: {ours} MiB against {theirs}; at 64×64, {our_base} and {their_base}", theirs / ours, 2)


def vapoursynth(built: Path) -> None:
    import vapoursynth as vs  # type: ignore[import-untyped]

    vs.core.std.LoadPlugin(str(built.resolve() / "libheddle_vapoursynth.so"))
    blank = vs.core.std.BlankClip(format=vs.YUV420P8, width=1920, height=1080, length=1)
    still = vs.core.akarin.Expr(blank, "X X * Y 31 * + 251 %").get_frame(0)
    clip = vs.core.std.ModifyFrame(blank, blank, lambda n, f: still) * 100_000
    reads = " ".join(f"x[{dx},{dy}]" for dx in range(-2, 3) for dy in range(-2, 3))
    median = f"{reads} sort25 drop12 m! drop12 m@"
    ours, theirs = vs.core.heddle.Expr(clip, median), vs.core.akarin.Expr(clip, median)
    if any(bytes(a) != bytes(b) for a, b in zip(ours.get_frame(0).readchunks(), theirs.get_frame(0).readchunks())):
        sys.exit("the medians differ")

    def rate(filtered: vs.VideoNode) -> float:
        """Frames a second, for a second after the first 50."""
        start = 0.0
        for number, _ in enumerate(filtered.frames(close=True), -50):
            start = start if number > 0 else time.perf_counter()
            if number > 0 and time.perf_counter() > start + 1:
                break
        return number / (time.perf_counter() - start)

    rounds = [[rate(it[20_000 * round :]) for it in [ours, theirs]] for round in range(3)]
    our_rate, their_rate = map(statistics.median, zip(*rounds))
    target(f"a 5×5 median on {vs.core.num_threads} threads: {our_rate:.0f} frames/s against {their_rate:.0f}", our_rate / their_rate, 3)


def seconds_a_frame(command: str, frames: int) -> float:
    """The time to start cancels out between a short run and a long one."""

    def run(count: int) -> float:
        start = time.perf_counter()
        subprocess.run(command.replace("FRAMES", str(count)), shell=True, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    short = min(run(10), run(10))
    return (run(10 + frames) - short) / frames


def ffmpeg(built: Path) -> None:
    """Frames of 1080p 4:2:0 stay on the GPU."""
    source = "-f lavfi -i testsrc2=1920x1080,format=yuv420p,trim=end_frame=3"
    for name, bindings, frames in [("nlmeans", "", 200), ("bwdif", "previous = 'a', next = 'c', ", 20_000)]:
        graph = built / f"{name}.toml"
        tables = "".join(f"[frame.{it}]\nsize = [1920, 1080]\npersistent = true\n" for it in "abcd")
        graph.write_text(f"version = 1\n{tables}[[pass]]\nop = '{name}'\nbind = {{ {bindings}src = 'b', dst = 'd' }}\n")
        ours = seconds_a_frame(f"{built}/heddle run {graph} --frames FRAMES --stats {built}/stats.json", frames)
        theirs = seconds_a_frame(
            f"{os.environ['HEDDLE_FFMPEG']} -v error -init_hw_device vulkan {source} "
            f"-vf hwupload,loop=-1:3,{name}_vulkan -frames FRAMES -f null -",
            frames,
        )
        target(f"{name}: {ours * 1e6:.0f} µs a frame against {theirs * 1e6:.0f}", theirs / ours, 1)


SUITES = {suite.__name__: suite for suite in [halide, vapoursynth, ffmpeg]}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("built", type=Path, help="the folder of Cargo's release build")
    parser.add_argument("suites", nargs="*", choices=SUITES)
    arguments = parser.parse_args()
    for suite in arguments.suites or SUITES:
        SUITES[suite](arguments.built)
