// Covers one cell of a grid with a material's colour. Each pipeline adds its own number to the blue.

override PIPELINE: u32;

@group(0) @binding(0) var<uniform> place: vec4f;
@group(1) @binding(0) var albedo: texture_2d<f32>;
@group(1) @binding(1) var smoothly: sampler;

struct Corner {
    @builtin(position) at: vec4f,
    @location(0) uv: vec2f,
}

@vertex
fn vertex(@location(0) position: vec2f, @location(1) uv: vec2f) -> Corner {
    return Corner(vec4f(place.xy + position * place.zw, 0.5, 1.0), uv);
}

@fragment
fn fragment(corner: Corner) -> @location(0) vec4f {
    return textureSample(albedo, smoothly, corner.uv) + vec4f(0.0, 0.0, f32(PIPELINE) / 255.0, 0.0);
}
