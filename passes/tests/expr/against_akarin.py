"""Compares `op = "expr"` with VapourSynth's core.akarin.Expr on a photograph.

    pip install vapoursynth vapoursynth-akarin numpy pillow    # Python 3.12
    python passes/tests/expr/against_akarin.py target/debug/heddle
"""

import pathlib
import subprocess
import sys
import tempfile

import numpy as np
import PIL.Image
import vapoursynth as vs

WINDOW = " ".join(f"x[{dx},{dy}]" for dy in range(-2, 3) for dx in range(-2, 3))
# `W` stands for white. The inputs are the photograph's red, green and blue.
EXPRESSIONS = [
    "x", "x y + 2 /", "W x -", "x y * W /", "x y - abs 4 *", "x 0.299 * y 0.587 * + z 0.114 * +",
    "x W * y 1 + /", "x 17 % 9 *", "x y - 7 % 100 +", "x W / 0.01 + 0.4545 pow W *", "x W / 1 + 2.5 ** 40 *",
    "x y min z max", "x y > W 0 ?", "x y < x z >= and x y = or W *", "x y <= y z > xor not W *",
    "x 0xf0 bitand y 017 bitand bitor", "x y bitxor", "x bitnot W bitand", "x 2 / 0 bitor 3 bitand 64 *",
    "x W * sqrt", "x y - sqrt 8 *", "x W / 5 * exp", "x 1 + log 20 *", "x W / pi * sin W *",
    "X 0.05 * cos Y 0.03 * sin * 0.5 * 0.5 + W *", "x 8 / floor 8 *", "x y - 4 / trunc 4 * 128 +",
    "x 0.2 * round 5 *", "x y z min y z max clip", "x 200 50 clamp", "x y dup1 dup1 - swap2 + swap drop",
    "x y z swap2 drop2", "x y z sort3 drop swap drop", "x a! y b! a@ 0 a! b@ + a@ + 2 /",
    "X width / W * Y height / *", "x x.Gain * y.Lift +", "src2 src1 - 09 * 1e2 +",
    "x[-1,0] x[1,0] + x[0,-1] + x[0,1] + 4 /", "x[-30,20]:m y[40,-7]:c + 2 /", "x[5,-9]",
    "x[1,-1] x[1,0] 2 * + x[1,1] + x[-1,-1] - x[-1,0] 2 * - x[-1,1] - abs",
    f"{WINDOW} sort25 drop12 m! drop12 m@", "width X - 1 - Y x[]", "X 1.5 * 100 - Y 0.5 * y[]",
    "X Y 0.125 * floor 4 % 3 * + Y x[]",
]
SAMPLES = {"u8": (np.uint8, 8, vs.GRAY8), "u10": (np.uint16, 10, vs.GRAY10), "u16": (np.uint16, 16, vs.GRAY16)}
PROPERTIES = [{"Gain": 0.75}, {"Lift": 12}]
# From, to, and whether edges mirror.
SETTINGS = [("u8", "u8", False), ("u8", "u16", True), ("u10", "u10", True), ("u16", "u16", False)]


def akarin(expression, planes, source, target, mirrors):
    def clip(plane, properties):
        def fill(n, f):
            frame = f.copy()
            np.copyto(np.asarray(frame[0]), plane)
            frame.props.update(properties)
            return frame

        height, width = plane.shape
        blank = vs.core.std.BlankClip(width=width, height=height, format=SAMPLES[source][2], length=1)
        return blank.std.ModifyFrame(blank, fill)

    clips = list(map(clip, planes, PROPERTIES + [{}]))
    result = vs.core.akarin.Expr(clips, expression, format=SAMPLES[target][2], boundary=int(mirrors))
    return np.array(result.get_frame(0)[0])


def heddle(expressions, planes, source, target, mirrors, folder):
    (height, width), (dtype, bits, _) = planes[0].shape, SAMPLES[target]
    graph, command = "version = 1\n", [pathlib.Path(sys.argv[1]).resolve(), "run", "g.toml"]
    for name, plane in zip("xyz", planes):
        plane.tofile(folder / f"{name}.bin")
        graph += f"buffer.{name}.type = 'u{8 * plane.itemsize}'\n"
        command += ["--in", f"{name}={name}.bin"]
    size, passes = np.dtype(dtype).itemsize, ""
    for n, expression in enumerate(expressions):
        graph += f"buffer.out{n} = {{ type = 'u{8 * size}', bytes = {width * height * size} }}\n"
        passes += f"""[[pass]]
            op = 'expr'
            bind = {{ src = ['x', 'y', 'z'], dst = 'out{n}' }}
            params.expression = '{expression}'
            params.size = [{width}, {height}]
            params.bits = {bits}
            params.boundary = '{"mirror" if mirrors else "clamp"}'
            params.properties = {str(PROPERTIES).replace(":", " =")}\n"""
        command += ["--out", f"out{n}=out{n}.bin"]
    (folder / "g.toml").write_text(graph + passes)
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return [np.fromfile(folder / f"out{n}.bin", dtype).reshape(height, width) for n in range(len(expressions))]


photo = np.asarray(PIL.Image.open(pathlib.Path(__file__).parents[3] / "examples/cli/demo/rocket.jpg"))
differences = []
for setting in SETTINGS:
    dtype, bits, _ = SAMPLES[setting[0]]
    planes = [np.round(photo[..., channel] / 255 * (2**bits - 1)).astype(dtype) for channel in range(3)]
    expressions = [text.replace("W", str(2**bits - 1)) for text in EXPRESSIONS]
    with tempfile.TemporaryDirectory() as folder:
        results = heddle(expressions, planes, *setting, pathlib.Path(folder))
    for expression, result in zip(expressions, results):
        difference = np.abs(result.astype(int) - akarin(expression, planes, *setting))
        differences.append(difference.max())
        if difference.any():
            print(f"{setting}: by up to {difference.max()} in {(difference > 0).mean():.4%} of pixels: {expression}")
print(f"{len(EXPRESSIONS)} expressions, {len(differences)} pictures, {differences.count(0)} identical")
sys.exit(int(max(differences) > 1))
