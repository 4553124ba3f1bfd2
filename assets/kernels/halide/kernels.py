"""Writes a pipeline's Vulkan container, its input and the CPU target's output.

Usage: kernels.py PIPELINE [STMT_FILE]. The lowered statement shows what each launch is given.
One pipeline a process, because Halide numbers every name it has seen before.
"""

import sys
from pathlib import Path

import halide as hl
import numpy as np

HERE = Path(__file__).parent
TARGET = "x86-64-linux-vulkan-vk_v13"
x, y, block_x, block_y, thread_x, thread_y = (hl.Var(n) for n in ["x", "y", "bx", "by", "tx", "ty"])


def pattern(shape, dtype, modulus, offset=0):
    """Scattered whole numbers, so that every target computes exactly the same results."""
    index = np.arange(np.prod(shape))
    return ((index * index * 7 + index * 37 + 11) % modulus + offset).astype(dtype).reshape(shape)


def fix_shape(image, shape):
    """Constant bounds and strides stay out of the kernel's uniform."""
    stride = 1
    for axis, extent in enumerate(reversed(shape)):
        image.dim(axis).set_bounds(0, extent).set_stride(stride)
        stride *= extent


def source_of(element, data):
    source = hl.ImageParam(element, data.ndim, "source")
    fix_shape(source, data.shape)
    source.set(hl.Buffer(data))
    return source


def scale_bias(on_gpu):
    data = pattern((64,), np.float32, 101, -50)
    source = source_of(hl.Float(32), data)
    scale, bias = hl.Param(hl.Float(32), "scale", 2.5), hl.Param(hl.Int(32), "bias", -7)
    result = hl.Func("result")
    result[x] = source[x] * scale + hl.f32(bias)
    if on_gpu:
        result.gpu_tile(x, block_x, thread_x, 16)
    return result, [source, scale, bias], data, (64,)


def narrow(on_gpu):
    data = pattern((8, 16), np.uint8, 256)
    source = source_of(hl.UInt(8), data)
    gain, bias = hl.Param(hl.UInt(8), "gain", 100), hl.Param(hl.Int(16), "bias", -9000)
    result = hl.Func("result")
    result[x, y] = hl.i16(source[x, y]) * hl.i16(gain) + bias
    if on_gpu:
        result.gpu_tile(x, y, block_x, block_y, thread_x, thread_y, 8, 4)
    return result, [source, gain, bias], data, (8, 16)


def sum_of_squares(on_gpu, reach, parameters):
    data = pattern((72,), np.int32, 101, -50)
    source = source_of(hl.Int(32), data)
    squares, result = hl.Func("squares"), hl.Func("result")
    squares[x] = source[x] * source[x]
    result[x] = squares[x] + squares[x + reach]
    if on_gpu:
        result.gpu_tile(x, block_x, thread_x, 16)
        squares.compute_at(result, block_x).store_in(hl.MemoryType.GPUShared)
        squares.split(x, x, thread_x, 16, hl.TailStrategy.GuardWithIf).gpu_threads(thread_x)
    return result, [source, *parameters], data, (64,)


def shared_fixed(on_gpu):
    return sum_of_squares(on_gpu, 2, [])


def shared_dynamic(on_gpu):
    reach = hl.Param(hl.Int(32), "reach", 5)
    return sum_of_squares(on_gpu, reach, [reach])


def workgroup_dynamic(on_gpu):
    data = pattern((64,), np.int32, 101, -50)
    source = source_of(hl.Int(32), data)
    width = hl.Param(hl.Int(32), "width", 16)
    result = hl.Func("result")
    result[x] = source[x] * 3 + x
    if on_gpu:
        result.gpu_tile(x, block_x, thread_x, width, hl.TailStrategy.GuardWithIf)
    return result, [source, width], data, (64,)


def blur(on_gpu):
    data = pattern((18, 34), np.float32, 256)
    source = source_of(hl.Float(32), data)
    rows, result = hl.Func("rows"), hl.Func("result")
    rows[x, y] = (source[x, y] + 2 * source[x + 1, y] + source[x + 2, y]) * 0.25
    result[x, y] = (rows[x, y] + 2 * rows[x, y + 1] + rows[x, y + 2]) * 0.25
    if on_gpu:
        rows.compute_root().gpu_tile(x, y, block_x, block_y, thread_x, thread_y, 8, 2)
        result.gpu_tile(x, y, block_x, block_y, thread_x, thread_y, 8, 8)
    return result, [source], data, (16, 32)


def write(pipeline, stmt_file=None):
    name = pipeline.__name__
    result, arguments, data, shape = pipeline(on_gpu=True)
    fix_shape(result.output_buffer(), shape)
    outputs = {hl.OutputFileType.device_code: str(HERE / f"{name}.halide")}
    if stmt_file:
        outputs[hl.OutputFileType.stmt] = stmt_file
    features = "-vk_int8-vk_int16" if pipeline is narrow else ""
    result.compile_to(outputs, arguments, name, hl.Target(TARGET + features))

    reference, *_ = pipeline(on_gpu=False)
    expected = reference.realize(list(reversed(shape)), hl.Target("host"))
    np.save(HERE / f"{name}.source.npy", data)
    np.save(HERE / f"{name}.result.npy", np.asarray(expected))


write(globals()[sys.argv[1]], *sys.argv[2:])
