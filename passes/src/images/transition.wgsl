import package::load::load;

struct Settings {
    // A `TransitionKind`.
    kind: u32,
    progress: f32,
}

@group(0) @binding(1) var first: texture_2d<f32>;
@group(0) @binding(2) var second: texture_2d<f32>;
@group(0) @binding(3) var<uniform> settings: Settings;

// For each wipe and slide, the way that the edge moves.
const DIRECTIONS = array(
    vec2i(-1, 0), vec2i(1, 0), vec2i(0, -1), vec2i(0, 1),
    vec2i(-1, -1), vec2i(1, -1), vec2i(-1, 1), vec2i(1, 1),
    vec2i(-1, 0), vec2i(1, 0), vec2i(0, -1), vec2i(0, 1));

// From 0 to just under 1.
fn scattered(texel: vec2u) -> f32 {
    var bits = texel.x * 0x9e3779b1u + texel.y * 0x85ebca6bu;
    bits = (bits ^ (bits >> 15u)) * 0x2c1b3c6du;
    bits = (bits ^ (bits >> 12u)) * 0x297a2d39u;
    return f32(bits >> 8u) / 16777216.0;
}

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    let kind = settings.kind;
    let progress = settings.progress;
    let size = vec2f(dst_size);
    let centre = vec2f(texel) + 0.5;
    var at = texel;
    // Of the second picture.
    var share = progress;
    if kind >= 1u && kind <= 12u {
        let direction = DIRECTIONS[kind - 1u];
        let moved = direction * vec2i(floor(progress * size + 0.5));
        // Where the texel would be, if it went back as far as the edge has come.
        let back = texel - moved;
        let is_passed = vec2u(back) >= dst_size;
        share = f32(any(is_passed));
        at = select(texel, back + direction * vec2i(is_passed) * vec2i(dst_size), kind >= 9u);
    } else if kind == 13u || kind == 14u {
        let from_middle = centre - 0.5 * size;
        let distance = 2.0 * length(from_middle) / length(size);
        let grown = select(1.0 - progress, progress, kind == 13u);
        let outside = smoothstep(0.0, 1.0, distance + 1.5 - 3.0 * grown);
        share = select(outside, 1.0 - outside, kind == 13u);
    } else if kind == 15u {
        share = f32(scattered(vec2u(texel)) < progress);
    } else if kind == 16u {
        let side = ceil(min(progress, 1.0 - progress) * 50.0) / 500.0 * min(size.x, size.y);
        if side > 1.0 {
            at = vec2i(min((floor(centre / side) + 0.5) * side, size - 1.0));
        }
    }
    let a = load(first, at);
    let b = load(second, at);
    // A picture with no share mustn't show, even if it has a NaN.
    return select(select(mix(a, b, share), a, share == 0.0), b, share == 1.0);
}
