"""Writes each pipeline for the GPU and for the CPU, and Halide's runtimes, to a folder."""

import sys

import halide as hl

x, y, bx, by, tx, ty = (hl.Var(name) for name in ["x", "y", "bx", "by", "tx", "ty"])


def tile(func, width=16, height=8):
    return func.gpu_tile(x, y, bx, by, tx, ty, width, height, hl.TailStrategy.GuardWithIf)


def blur(on_gpu):
    source = hl.ImageParam(hl.Float(32), 2, "source")
    gain = hl.Param(hl.Float(32), "gain")
    edged, rows, result = hl.BoundaryConditions.repeat_edge(source), hl.Func("rows"), hl.Func("result")
    rows[x, y] = edged[x - 1, y] + 2 * edged[x, y] + edged[x + 1, y]
    result[x, y] = (rows[x, y - 1] + 2 * rows[x, y] + rows[x, y + 1]) * gain
    rows.compute_root()
    if on_gpu:
        tile(rows)
        tile(result)
    return result, [source, gain]


def histogram(on_gpu):
    """Halide can't compile atomics for Vulkan, so each thread counts a row into bins of its own."""
    source = hl.ImageParam(hl.Int(32), 2, "source")
    across, down = hl.RDom([(0, source.width())]), hl.RDom([(0, source.height())])
    rows, result = hl.Func("rows"), hl.Func("result")
    rows[x, y] = 0
    rows[hl.clamp(source[across.x, y], 0, 63), y] += 1
    result[x] = 0
    result[x] += rows[x, down.x]
    rows.compute_root()
    result.bound(x, 0, 64)
    if on_gpu:
        tile(rows).update().gpu_tile(y, by, ty, 16, hl.TailStrategy.GuardWithIf)
        result.gpu_tile(x, bx, tx, 16).update().gpu_tile(x, bx, tx, 16)
    return result, [source]


def pyramid(on_gpu):
    """Sharpens each of five levels of a Laplacian pyramid, in 20 stages."""
    source = hl.ImageParam(hl.Float(32), 2, "source")
    stages, levels = [], [hl.BoundaryConditions.repeat_edge(source)]

    def stage(value):
        func = hl.Func(f"stage{len(stages)}")
        func[x, y] = value
        stages.append(func)
        return func

    for _ in range(5):
        fine = levels[-1]
        rows = stage((fine[2 * x - 1, y] + 2 * fine[2 * x, y] + fine[2 * x + 1, y]) * 0.25)
        levels.append(stage((rows[x, 2 * y - 1] + 2 * rows[x, 2 * y] + rows[x, 2 * y + 1]) * 0.25))
    result = levels[-1]
    for fine, coarse in zip(levels[-2::-1], levels[:0:-1]):
        left, right = x // 2, (x + 1) // 2
        rows = stage(result[left, y] + result[right, y] - 2 * (coarse[left, y] + coarse[right, y]))
        result = stage(2 * fine[x, y] + (rows[x, y // 2] + rows[x, (y + 1) // 2]) * 0.25)
    for func in stages:
        func.compute_root()
        if on_gpu:
            tile(func, 32, 8)
    return result, [source]


def shared(on_gpu):
    """Its shared memory and its blocks both have sizes that are known only when it runs."""
    source = hl.ImageParam(hl.Int(32), 1, "source")
    reach, width = hl.Param(hl.Int(32), "reach"), hl.Param(hl.Int(32), "width")
    edged, squares, result = hl.BoundaryConditions.repeat_edge(source), hl.Func("squares"), hl.Func("result")
    squares[x] = edged[x] * edged[x]
    result[x] = squares[x] - squares[x + reach]
    if on_gpu:
        result.gpu_tile(x, bx, tx, width, hl.TailStrategy.GuardWithIf)
        squares.compute_at(result, bx).store_in(hl.MemoryType.GPUShared)
        squares.split(x, x, tx, width, hl.TailStrategy.GuardWithIf).gpu_threads(tx)
    return result, [source, reach, width]


def add(on_gpu):
    first, second = (hl.ImageParam(hl.UInt(8), 2, name) for name in ["first", "second"])
    bias, result = hl.Param(hl.UInt(8), "bias"), hl.Func("result")
    result[x, y] = first[x, y] + second[x, y] + bias
    if on_gpu:
        tile(result)
    return result, [first, second, bias]


def write(folder, pipeline, on_gpu):
    name = pipeline.__name__ + ("" if on_gpu else "_on_cpu")
    target = "host-no_runtime" + ("-vulkan-vk_int8-vk_int16" if on_gpu else "")
    result, arguments = pipeline(on_gpu)
    outputs = {hl.OutputFileType.object: f"{folder}/{name}.o", hl.OutputFileType.c_header: f"{folder}/{name}.h"}
    result.compile_to(outputs, arguments, name, hl.Target(target))


def write_runtime(path, target):
    hl.compile_standalone_runtime(path, hl.Target(target))


if __name__ == "__main__":
    for each in [blur, histogram, pyramid, shared, add]:
        write(sys.argv[1], each, on_gpu=True)
        write(sys.argv[1], each, on_gpu=False)
    write_runtime(f"{sys.argv[1]}/runtime.o", "host")
    print(hl.install_dir())
