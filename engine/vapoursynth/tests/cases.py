"""`core.heddle.Expr`, against NumPy and akarin."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
import vapoursynth as vs

core = vs.core
core.num_threads = 6


def noise(format, width=38, height=22, length=1, seed=0):
    blank = core.std.BlankClip(format=format, width=width, height=height, length=length)

    def fill(n, f):
        frame, random = f.copy(), np.random.default_rng([seed, n])
        for plane in map(np.asarray, frame):
            is_float = blank.format.sample_type == vs.FLOAT
            greatest = 1 << min(blank.format.bits_per_sample, 24)
            plane[:] = random.random(plane.shape) if is_float else random.integers(greatest, size=plane.shape)
        frame.props.update(Gain=n * 0.5, Count=n, Kind="B")
        return frame

    return core.std.ModifyFrame(blank, blank, fill)


def planes(clip, n=0):
    return [np.array(plane) for plane in clip.get_frame(n)]


class Expr(unittest.TestCase):
    def assert_planes(self, clip, expected, n=0):
        for found, wanted in zip(planes(clip, n), expected, strict=True):
            np.testing.assert_array_equal(found, wanted)

    def test_every_planar_format(self):
        twenty_bits = core.query_video_format(vs.YUV, vs.INTEGER, 20, 1, 0)
        formats = [vs.GRAY8, vs.YUV420P8, vs.YUV422P10, vs.RGB48, vs.GRAY32, twenty_bits, vs.RGBH, vs.YUV420PS]
        for format in formats:
            with self.subTest(format=format):
                a, b = noise(format), noise(format, seed=1)
                expected = [np.maximum(x, y[::-1]) for x, y in zip(planes(a), planes(b))]
                self.assert_planes(core.heddle.Expr([a, b], "x X height 1 - Y - y[] max"), expected)

    def test_a_median_is_akarins_at_both_kinds_of_edge(self):
        clip = noise(vs.YUV420P8)
        reads = " ".join(f"x[{dx},{dy}]" for dx in range(-2, 3) for dy in range(-2, 3))
        median = f"{reads} sort25 drop12 m! drop12 m@"
        for boundary in [0, 1]:
            theirs = core.akarin.Expr(clip, median, boundary=boundary)
            self.assert_planes(core.heddle.Expr(clip, median, boundary=boundary), planes(theirs))

    def test_an_empty_expression_shares_its_plane_and_the_last_repeats(self):
        clip = noise(vs.YUV420P8)
        source = clip.get_frame(0)
        held = core.std.ModifyFrame(clip, clip, lambda n, f: source)
        result = core.heddle.Expr(held, ["255 x -", ""])
        self.assertEqual(result.get_frame(0).get_read_ptr(2).value, source.get_read_ptr(2).value)
        self.assert_planes(result, [255 - planes(clip)[0], *planes(clip)[1:]])
        self.assert_planes(core.heddle.Expr(clip, ""), planes(clip))

    def test_format_sets_the_samples(self):
        clip = noise(vs.YUV420P8)
        result = core.heddle.Expr(clip, "x 8 *", format=vs.YUV420P10)
        self.assertEqual(result.format.id, vs.YUV420P10)
        self.assert_planes(result, [np.minimum(plane.astype(int) * 8, 1023) for plane in planes(clip)])
        self.assert_planes(core.heddle.Expr(noise(vs.GRAY8), "7", format=vs.GRAYS), [7])

    def test_frames_in_flight_each_get_their_own_number_and_properties(self):
        clip, short = noise(vs.GRAYS, length=60), noise(vs.GRAY8, length=5)
        for streams in [1, 4]:
            text = "x x.Gain + N 2 * + y.Count + x.Kind + x.Absent? +"
            result = core.heddle.Expr([clip, short], text, num_streams=streams, device_id=-1)
            for n, frame in enumerate(result.frames(prefetch=12)):
                expected = planes(clip, n)[0] + np.float32(n * 0.5) + 2 * n + min(n, 4) + ord("B")
                np.testing.assert_array_equal(frame[0], expected)
                self.assertEqual(frame.props["Count"], n)

    def test_a_script_is_translated_for_each_plane(self):
        clip = noise(vs.YUV420P10)
        script = "@requires std\nRESULT = __PLANE_NO__ * 100 + get_width(__PLANE_NO__) + __OUTPUT_BITDEPTH__"
        self.assert_planes(core.heddle.Expr(clip, script, infix=1, device_id=0), [48, 129, 229])

    def test_the_shaders_can_be_saved(self):
        with tempfile.TemporaryDirectory() as folder:
            core.heddle.Expr(noise(vs.GRAY8), "x 1 +", dump_glsl=f"{folder}/shader")
            self.assertIn("@compute", Path(folder, "shader").read_text())

    def test_a_mistake_is_vapoursynths_own_error(self):
        clip = noise(vs.YUV420P8)
        varying = core.std.Splice([clip, noise(vs.GRAY8)], mismatch=True)
        for message, clips, arguments in [
            ("Expr: plane 1: `plus` at column 5 is an unknown", clip, {"expr": ["x", "x 1 plus"]}),
            ("`gain` at line 2, column 15", clip, {"expr": "v = 1\nRESULT = $x * gain", "infix": 1}),
            ("`y` at column 1 reads an input that doesn't exist", clip, {"expr": "y"}),
            ("4 expressions are given", clip, {"expr": ["x"] * 4}),
            ("another format", clip, {"expr": "", "format": vs.YUV420P16}),
            ("as many planes", clip, {"expr": "x", "format": vs.GRAY8}),
            ("no format", clip, {"expr": "x", "format": 12345}),
            ("`boundary` is 2", clip, {"expr": "x", "boundary": 2}),
            ("`num_streams` is 0", clip, {"expr": "x", "num_streams": 0}),
            ("there is no device 99", clip, {"expr": "x", "device_id": 99}),
            ("clip 1 must have the size", [clip, noise(vs.YUV444P8)], {"expr": "x"}),
            ("constant size and format", varying, {"expr": "x"}),
        ]:
            with self.subTest(message), self.assertRaises(vs.Error) as caught:
                core.heddle.Expr(clips, **arguments)
            self.assertIn(message, str(caught.exception))

    def test_an_endless_loop_fails_only_its_own_frame(self):
        result = core.heddle.Expr(noise(vs.GRAY8, 2, 1, length=3), "#top N 1 = top# 5")
        requests = [result.get_frame_async(n) for n in range(3)]
        self.assertIn("jumps backwards", str(requests[1].exception()))
        self.assertEqual([requests[n].result()[0][0, 0] for n in [0, 2]], [5, 5])

    def test_the_manuals_script_runs_as_written(self):
        manual = Path(__file__).parents[3].joinpath("docs/vapoursynth.md").read_text()
        exec(manual.split("```python")[1].split("```")[0], {})  # noqa: S102
        self.assert_planes(vs.get_output().clip, [155, 128, 128])


unittest.main()
