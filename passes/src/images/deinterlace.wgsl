// The weights are those of the BBC's three-field deinterlacer (Weston), and the limit on motion is yadif's.

import package::load::{last_texel, load_within};

struct Settings {
    // The first row of the field that is kept.
    kept: u32,
    is_second: u32,
}

@group(0) @binding(1) var previous: texture_2d<f32>;
@group(0) @binding(2) var frame: texture_2d<f32>;
@group(0) @binding(3) var next: texture_2d<f32>;
@group(0) @binding(4) var<uniform> settings: Settings;

// Beyond an edge it takes the nearest row of the same field.
fn row(picture: texture_2d<f32>, texel: vec2i, down: i32) -> vec4f {
    let last = last_texel(picture);
    let y = texel.y + down;
    return load_within(picture, vec2i(texel.x, clamp(y, y & 1, last.y - ((last.y ^ y) & 1))), last);
}

// A missing row is in the fields just before and just after the kept one. One of those is in the frame itself.
fn in_other_frame(texel: vec2i, down: i32) -> vec4f {
    if settings.is_second != 0u {
        return row(next, texel, down);
    }
    return row(previous, texel, down);
}

fn over_time(texel: vec2i, down: i32) -> vec4f {
    return 0.5 * (in_other_frame(texel, down) + row(frame, texel, down));
}

fn change_around(picture: texture_2d<f32>, texel: vec2i, above: vec4f, below: vec4f) -> vec4f {
    return abs(row(picture, texel, -1) - above) + abs(row(picture, texel, 1) - below);
}

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    let own = row(frame, texel, 0);
    if (u32(texel.y) & 1u) == settings.kept {
        return own;
    }
    let above = row(frame, texel, -1);
    let below = row(frame, texel, 1);
    let woven = over_time(texel, 0);
    let change = abs(in_other_frame(texel, 0) - own);
    let motion = 0.5 * max(change, max(change_around(previous, texel, above, below), change_around(next, texel, above, below)));

    // Teeth show as a woven row that stands out from both of its neighbours, as the woven rows beyond those do.
    let up = over_time(texel, -2);
    let down = over_time(texel, 2);
    let peak = min(woven - max(above, below), max(up - above, down - below));
    let trough = min(min(above, below) - woven, max(above - up, below - down));
    let leeway = select(max(motion, max(peak, trough)), vec4f(), motion == vec4f());

    let near = above + below;
    let far = row(frame, texel, -3) + row(frame, texel, 3);
    let detail = 2785.0 * woven - 1900.5 * (up + down) + 508.0 * (over_time(texel, -4) + over_time(texel, 4));
    // Differences of codes that are equal may not be so as floats.
    let has_edge = abs(above - below) > change + 1e-6;
    let guess = select(5077.0 * near - 981.0 * far, 4309.0 * near - 213.0 * far + detail, has_edge) / 8192.0;
    return min(max(guess, woven - leeway), woven + leeway);
}
