"""Prints akarin's frames a second on 8-bit 1080p 4:2:0 frames that are in memory, on all cores.

Usage: akarin.py EXPRESSION FRAMES RESULT. It writes the first frame's result to RESULT.
"""

import ctypes
import os
import sys
import time

try:
    import vapoursynth as vs

    core = vs.core
    akarin = core.akarin
except (ImportError, AttributeError) as error:
    print(f"akarin is left out: {error}", file=sys.stderr)
    sys.exit(3)

WIDTH, HEIGHT = 1920, 1080
SECONDS = 1.0

expression, frames_path, result_path = sys.argv[1:]
count = os.path.getsize(frames_path) // (WIDTH * HEIGHT * 3 // 2)
blank = core.std.BlankClip(width=WIDTH, height=HEIGHT, format=vs.YUV420P8, length=count)


def load(file):
    frame = blank.get_frame(0).copy()
    for plane in range(3):
        height, width = frame[plane].shape
        start, stride = frame.get_write_ptr(plane).value, frame.get_stride(plane)
        for row in range(height):
            ctypes.memmove(start + row * stride, file.read(width), width)
    return frame


with open(frames_path, "rb") as file:
    frames = [load(file) for _ in range(count)]
# The cache holds every frame, so that no Python runs for one after its first request.
source = core.std.ModifyFrame(blank, blank, lambda n, f: frames[n])
core.std.SetVideoCache(source, mode=1, fixedsize=1, maxsize=count)
filtered = akarin.Expr(core.std.Loop(source, 100_000), expression)

with open(result_path, "wb") as file:
    first = filtered.get_frame(0)
    file.write(b"".join(first[plane].tobytes() for plane in range(3)))


def rate(start, length):
    began = time.perf_counter()
    for _ in filtered[start : start + length].frames(prefetch=core.num_threads * 2, close=True):
        pass
    return length / (time.perf_counter() - began)


warm_up = core.num_threads * 4
length = max(warm_up, int(rate(1, warm_up) * SECONDS))
print(f"akarin ran {length} frames on {core.num_threads} threads", file=sys.stderr)
print(rate(1 + warm_up, length))
