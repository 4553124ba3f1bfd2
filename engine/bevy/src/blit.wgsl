@group(0) @binding(0) var src: texture_2d<f32>;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
}

@vertex fn vertex(@builtin(vertex_index) index: u32) -> Corner {
    let uv = vec2f(vec2u(index & 1, index >> 1)) * 2;
    return Corner(vec4f(uv * vec2f(2, -2) + vec2f(-1, 1), 0, 1), uv);
}

@fragment fn fragment(corner: Corner) -> @location(0) vec4f {
    let size = textureDimensions(src);
    return textureLoad(src, min(vec2u(corner.uv * vec2f(size)), size - 1), 0);
}
