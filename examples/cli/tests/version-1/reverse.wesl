struct Params { bias: i32, scale: vec2f }

override gain = 1u;
@id(7) override is_on = false;
override width = 1u;
override len = 1u;

@group(0) @binding(0) var<storage> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;
@group(0) @binding(2) var<uniform> params: Params;
var<workgroup> tile: array<u32, len>;

@if(DOUBLE) const factor = 2u;

@compute @workgroup_size(width) fn reverse(@builtin(local_invocation_index) i: u32) {
    let scaled = i32(f32(src[i] * gain * factor) * params.scale.y);
    tile[i] = select(0u, u32(scaled + params.bias), is_on);
    workgroupBarrier();
    dst[i] = tile[len - 1 - i];
}

@compute @workgroup_size(1) fn idle() {}
