#!/usr/bin/env python3
"""Writes the sample files, with other libraries than the command reads them with.

pip install numpy pillow pypng
"""
import os

import numpy as np
import png
from PIL import Image, ImageOps

os.chdir(os.path.dirname(os.path.abspath(__file__)))


def write_png(name, rows, **options):
    with open(name, "wb") as file:
        png.Writer(2, 2, **options).write(file, rows)


write_png("grey-1.png", [[0, 1], [1, 0]], greyscale=True, bitdepth=1)
write_png("grey-2.png", [[0, 1], [2, 3]], greyscale=True, bitdepth=2)
write_png("grey-keyed.png", [[0, 7], [200, 7]], greyscale=True, transparent=7)
write_png("grey-alpha.png", [[0, 255, 7, 128], [200, 0, 255, 1]], greyscale=True, alpha=True)
write_png("grey-16.png", [[0, 1], [258, 65535]], greyscale=True, bitdepth=16)
write_png("grey-alpha-16.png", [[0, 1, 2, 3], [258, 513, 65535, 9]], greyscale=True, alpha=True, bitdepth=16)
write_png("palette.png", [[2, 0], [1, 2]], bitdepth=2, palette=[(9, 8, 7, 0), (255, 0, 0, 128), (1, 2, 3)])
write_png("interlaced.png", [range(1, 7), range(7, 13)], greyscale=False, interlace=True)
write_png("rgb-16.png", [range(1001, 1007), range(1007, 1013)], greyscale=False, bitdepth=16)

# Upright, each of these shows three by two blocks that get lighter in reading order.
blocks = np.arange(0, 256, 51, dtype=np.uint8).reshape(2, 3).repeat(8, 0).repeat(8, 1)
upright, turn = Image.fromarray(blocks).convert("RGB"), Image.Transpose
stored = {
    2: turn.FLIP_LEFT_RIGHT,
    3: turn.ROTATE_180,
    4: turn.FLIP_TOP_BOTTOM,
    5: turn.TRANSPOSE,
    6: turn.ROTATE_90,
    7: turn.TRANSVERSE,
    8: turn.ROTATE_270,
}
for tag, name in [(tag, f"blocks-turned-{tag}.jpg") for tag in stored] + [(6, "blocks-turned-6.png")]:
    exif = Image.Exif()
    exif[0x0112] = tag
    exif.endian = "<" if tag % 2 else ">"
    upright.transpose(stored[tag]).save(name, exif=exif, quality=100, optimize=True)
    assert np.abs(np.int32(ImageOps.exif_transpose(Image.open(name))) - upright).max() <= 1
upright.save("blocks-progressive.jpg", quality=100, progressive=True)
upright.convert("L").save("blocks-grey.jpg", quality=100, optimize=True)
upright.convert("CMYK").save("blocks-cmyk.jpg", quality=100, optimize=True)

# Each of these counts from 0 in C order.
counting = np.arange(24).reshape(2, 3, 4)
np.save("counting-fortran.npy", np.asfortranarray(counting, "<f4"))
np.save("counting-big-endian.npy", counting.astype(">i2"))
np.save("counting-both.npy", np.asfortranarray(counting, ">f8"))
with open("counting-version-3.npy", "wb") as file:
    np.lib.format.write_array(file, counting.astype("<f2"), version=(3, 0))
