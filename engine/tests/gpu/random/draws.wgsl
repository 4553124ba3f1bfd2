// Follows `kernels.wgsl`. `model.rs` does the same on the CPU.

@group(2) @binding(0) var<storage, read> layout_of: Canvas;

struct Canvas { width: u32, height: u32, depth: f32 }

struct Point {
    @builtin(position) at: vec4f,
    @location(0) @interpolate(flat) value: u32,
}

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, layout_of.depth, 1.0);
}

// A point on each texel in turn.
@vertex
fn scatter(@builtin(vertex_index) index: u32, @location(0) word: u32) -> Point {
    let texel = vec2f(vec2u(index % layout_of.width, index / layout_of.width)) + 0.5;
    let at = texel / vec2f(vec2u(layout_of.width, layout_of.height)) * 2.0 - 1.0;
    return Point(vec4f(at.x, -at.y, layout_of.depth, 1.0), word + salt);
}

fn index_of(at: vec4f) -> u32 {
    return u32(at.y) * layout_of.width + u32(at.x);
}

@fragment
fn shade_buffer(@builtin(position) at: vec4f) -> @location(0) vec4u {
    return encode(from_buffer(index_of(at)));
}

@fragment
fn shade_texture(@builtin(position) at: vec4f) -> @location(0) vec4u {
    return encode(from_texture(index_of(at)));
}

@fragment
fn shade_point(point: Point) -> @location(0) vec4u {
    return encode(point.value);
}

// Writes the arguments of a draw of `salt` vertices, with one instance or none.
@compute @workgroup_size(1)
fn arguments() {
    dst[0] = salt;
    dst[1] = src[0] % 2u;
    dst[2] = 0u;
    dst[3] = 0u;
}
