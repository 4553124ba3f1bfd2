@group(0) @binding(0) var light: texture_2d<f32>;

// One triangle that covers the whole target.
@vertex
fn vertex(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1);
}

// Brings any amount of light into the range from 0 to 1.
@fragment
fn fragment(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let sum = textureLoad(light, vec2u(pixel.xy), 0).rgb;
    return vec4f(sum / (1 + sum), 1);
}
