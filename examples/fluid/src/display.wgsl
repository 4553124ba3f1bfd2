// Pictures of the fluid's fields.

struct Grid {
    size: vec2u,
}

@group(0) @binding(0) var<uniform> grid: Grid;
@group(0) @binding(1) var<storage, read> dye: array<vec4f>;
@group(0) @binding(2) var<storage, read> pressure: array<f32>;
@group(0) @binding(3) var light: texture_storage_2d<rgba16float, write>;
@group(0) @binding(4) var inset: texture_storage_2d<rgba8unorm, write>;

fn dye_at(at: vec2i) -> vec3f {
    let inside = vec2u(clamp(at, vec2i(0), vec2i(grid.size) - 1));
    return dye[inside.y * grid.size.x + inside.x].rgb;
}

fn dye_between(position: vec2f) -> vec3f {
    let at = vec2i(floor(position));
    let part = fract(position);
    let upper = mix(dye_at(at), dye_at(at + vec2i(1, 0)), part.x);
    return mix(upper, mix(dye_at(at + vec2i(0, 1)), dye_at(at + 1), part.x), part.y);
}

fn relief(position: vec2f) -> f32 {
    return sqrt(dot(dye_between(position), vec3f(1.0)) + 0.01);
}

// The box covers the screen, and the dye is lit as if it were heaped up.
@compute @workgroup_size(8, 8)
fn shade(@builtin(global_invocation_id) id: vec3u) {
    let screen = vec2f(textureDimensions(light));
    if any(vec2f(id.xy) >= screen) { return; }
    let size = vec2f(grid.size);
    let scale = min(size.x / screen.x, size.y / screen.y);
    let position = (vec2f(id.xy) + 0.5 - 0.5 * screen) * scale + 0.5 * size - 0.5;

    let slope = vec2f(
        relief(position + vec2f(1.0, 0.0)) - relief(position - vec2f(1.0, 0.0)),
        relief(position + vec2f(0.0, 1.0)) - relief(position - vec2f(0.0, 1.0)),
    );
    let normal = normalize(vec3f(-slope * size.y * 0.008, 1.0));
    let lit = 0.3 + max(dot(normal, normalize(vec3f(-0.5, -0.7, 0.6))), 0.0);
    // Thin dye falls away to black, which keeps the filaments apart.
    let colour = dye_between(position);
    let thickness = dot(colour, vec3f(1.0));
    let shown = colour * lit * thickness / (thickness + 0.45);
    textureStore(light, id.xy, vec4f(shown + vec3f(0.002, 0.003, 0.007), 1.0));
}

@compute @workgroup_size(8, 8)
fn show_pressure(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= grid.size) { return; }
    let height = f32(grid.size.y);
    let value = pressure[id.y * grid.size.x + id.x] / (height * height) * 300.0;
    let hue = select(vec3f(0.2, 0.6, 1.0), vec3f(1.0, 0.55, 0.15), value > 0.0);
    textureStore(inset, id.xy, vec4f(0.04 + hue * abs(value) / (1.0 + abs(value)), 1.0));
}
