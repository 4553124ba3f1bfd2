// A place in a picture goes from -1 to 1 between its edges.

import package::load::load;

const EQUIRECTANGULAR = 0u;
const FLAT = 1u;
const STEREOGRAPHIC = 2u;
const DUAL_FISHEYE = 4u;

struct Settings {
    rows: mat3x3f,
    background: vec4f,
    // The source's, and the destination's.
    projections: vec2u,
    src_reach: vec2f,
    dst_reach: vec2f,
}

@group(0) @binding(1) var src: texture_2d<f32>;
@group(0) @binding(2) var<uniform> settings: Settings;

fn turned_round(direction: vec3f, is_behind: bool) -> vec3f {
    return select(direction, direction * vec3f(-1.0, 1.0, -1.0), is_behind);
}

fn direction_at(place: vec2f) -> vec3f {
    let projection = settings.projections.y;
    let is_behind = projection == DUAL_FISHEYE && place.x < 0.0;
    let across = select(place.x, 2.0 * place.x + select(-1.0, 1.0, is_behind), projection == DUAL_FISHEYE);
    let at = vec2f(across, place.y) * settings.dst_reach;
    let radius = length(at);
    switch projection {
        case EQUIRECTANGULAR: { return vec3f(cos(at.y) * sin(at.x), sin(at.y), cos(at.y) * cos(at.x)); }
        case FLAT: { return normalize(vec3f(at, 1.0)); }
        case STEREOGRAPHIC: { return normalize(vec3f(2.0 * at, 1.0 - radius * radius)); }
        default: { return turned_round(vec3f(at * sin(radius) / max(radius, 1e-20), cos(radius)), is_behind); }
    }
}

// `span` is the first and the last column that may be read, unless the picture wraps round.
fn bilinear(place: vec2f, span: vec2i, wraps: bool) -> vec4f {
    let size = vec2i(textureDimensions(src));
    let at = (place + 1.0) * 0.5 * vec2f(size) - 0.5;
    let corner = vec2i(floor(at));
    let both = corner.x + vec2i(0, 1);
    let x = select(clamp(both, span.xx, span.yy), (both + size.x) % size.x, wraps);
    let upper = mix(load(src, vec2i(x[0], corner.y)), load(src, vec2i(x[1], corner.y)), fract(at.x));
    let lower = mix(load(src, vec2i(x[0], corner.y + 1)), load(src, vec2i(x[1], corner.y + 1)), fract(at.x));
    return mix(upper, lower, fract(at.y));
}

// `atan2` is undefined at the origin, and may be inexact on an axis.
fn angle(y: f32, x: f32) -> f32 {
    return atan2(select(y, 1e-20, y == 0.0), select(x, 1e-20, x == 0.0));
}

fn seen_towards(given: vec3f) -> vec4f {
    let projection = settings.projections.x;
    let is_behind = projection == DUAL_FISHEYE && given.z < 0.0;
    let direction = turned_round(given, is_behind);
    let aside = max(length(direction.xy), 1e-20);
    var at: vec2f;
    switch projection {
        case EQUIRECTANGULAR: { at = vec2f(angle(direction.x, direction.z), angle(direction.y, length(direction.xz))); }
        case FLAT: { at = select(vec2f(1e30), direction.xy / direction.z, direction.z > 0.0); }
        case STEREOGRAPHIC: { at = direction.xy / max(1.0 + direction.z, 1e-20); }
        default: { at = direction.xy / aside * angle(aside, direction.z); }
    }
    let place = at / settings.src_reach;
    let extent = select(max(abs(place.x), abs(place.y)), length(place), projection > STEREOGRAPHIC);
    if extent > 1.0001 && projection != EQUIRECTANGULAR {
        return settings.background;
    }
    let width = i32(textureDimensions(src).x);
    if projection == DUAL_FISHEYE {
        let span = select(vec2i(width / 2, width - 1), vec2i(0, (width - 1) / 2), is_behind);
        return bilinear(vec2f(0.5 * place.x + select(0.5, -0.5, is_behind), place.y), span, false);
    }
    return bilinear(place, vec2i(0, width - 1), projection == EQUIRECTANGULAR);
}

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    let place = (2.0 * vec2f(texel) + 1.0) / vec2f(dst_size) - 1.0;
    return seen_towards(direction_at(place) * settings.rows);
}
