// Copies a box of texels bit for bit, or zeroes it. The host gives the format of their size.

struct Job {
    source_corner: vec2u,
    target_corner: vec2u,
    size: vec2u,
    zeroes: u32,
}

var<immediate> job: Job;
@group(0) @binding(0) var source_bits: texture_storage_2d<rgba32uint, read>;
@group(1) @binding(0) var target_bits: texture_storage_2d<rgba32uint, write>;

@compute @workgroup_size(32, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= job.size) {
        return;
    }
    var texel = vec4u();
    if job.zeroes == 0 {
        texel = textureLoad(source_bits, job.source_corner + id.xy);
    }
    textureStore(target_bits, job.target_corner + id.xy, texel);
}
