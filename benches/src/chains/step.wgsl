const a = 1664525u;
const c = 1013904223u;

@group(0) @binding(0) var<storage, read> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&dst) {
        dst[id.x] = src[id.x] * a + c;
    }
}
