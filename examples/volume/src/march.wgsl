// Casts a ray for each pixel: through air to the stone, and on into it for as far as light gets.

import package::voxels::{
    Brick, brick_width, coarse_voxel, enter, is_empty, no_brick, outwards, voxel, voxel_width,
};

struct Scene {
    eye: vec3f,
    clarity: f32,
    forward: vec3f,
    right: vec3f,
    up: vec3f,
    sun: vec3f,
    // What is in front of all three planes is cut away. So is the eye.
    cuts: array<vec4f, 3>,
}

@group(0) @binding(0) var<uniform> scene: Scene;
@group(0) @binding(1) var light: texture_storage_2d<rgba16float, write>;

const FAR = 1e6;
const GROUND = -0.9;
const SUNLIGHT = vec3f(1.15, 1.06, 0.94);
const SKYLIGHT = vec3f(0.19, 0.22, 0.30);
const LAMPLIGHT = vec3f(1.0, 0.62, 1.0);

struct Hit {
    distance: f32,
    normal: vec3f,
    brick: Brick,
    is_cut: bool,
}

fn stride() -> f32 {
    return 1.5 * voxel_width();
}

// How far the eye's ray goes before it has entered a box, and before it has left it.
fn span(ray: vec3f, low: vec3f, high: vec3f) -> vec2f {
    let inverse = 1.0 / select(ray, vec3f(1e-9), abs(ray) < vec3f(1e-9));
    let near = min((low - scene.eye) * inverse, (high - scene.eye) * inverse);
    let far = max((low - scene.eye) * inverse, (high - scene.eye) * inverse);
    return vec2f(max(near.x, max(near.y, near.z)), min(far.x, min(far.y, far.z)));
}

fn find_stone(ray: vec3f) -> Hit {
    var hit = Hit(FAR, vec3f(), no_brick(), true);
    for (var i = 0; i < 3; i++) {
        let plane = scene.cuts[i];
        let approach = -dot(plane.xyz, ray);
        let distance = dot(plane, vec4f(scene.eye, 1.0)) / approach;
        if approach > 0.0 && distance < hit.distance {
            hit.distance = distance;
            hit.normal = plane.xyz;
        }
    }
    let inside = span(ray, vec3f(-1.0), vec3f(1.0));
    let start = max(hit.distance, inside.x);
    var solid_before = 0.0;
    // Samples stay whole strides from the start, so skipping air changes no result.
    for (var steps = 0.0; start + steps * stride() < inside.y; steps += 1.0) {
        let distance = start + steps * stride();
        hit.brick = enter(hit.brick, scene.eye + distance * ray, 1.0);
        let solid = voxel(hit.brick, scene.eye + distance * ray).a;
        if solid >= 0.5 {
            if steps > 0.0 {
                hit.distance = distance - stride() * (solid - 0.5) / (solid - solid_before);
                let point = scene.eye + hit.distance * ray;
                hit.brick = enter(hit.brick, point, 1.0);
                hit.normal = outwards(hit.brick, point);
                hit.is_cut = false;
            }
            return hit;
        }
        solid_before = solid;
        if is_empty(hit.brick) {
            let exit = span(ray, hit.brick.corner, hit.brick.corner + brick_width()).y;
            steps = max(steps, floor((exit - start) / stride()));
        }
    }
    hit.distance = FAR;
    return hit;
}

// The colour under a surface. The bluer a mineral, the clearer it is.
fn look_into(hit: Hit, ray: vec3f) -> vec3f {
    var brick = hit.brick;
    var seen = vec3f(0.0);
    var colour = vec3f(0.0);
    var visible = 1.0;
    for (var steps = 0.0; steps < 256.0 && visible > 0.04; steps += 1.0) {
        let point = scene.eye + (hit.distance + steps * stride()) * ray;
        brick = enter(brick, point, visible);
        let found = voxel(brick, point);
        if steps > 0.0 && found.a < 0.5 {
            break;
        }
        colour = pow(max(found.rgb, vec3f(1e-4)), vec3f(2.2));
        let free_path = scene.clarity * saturate(2.0 * (found.b - 0.5 * (found.r + found.g)));
        let passed = exp(-stride() / max(free_path, 1e-5));
        seen += visible * (1.0 - passed) * colour;
        visible *= passed;
    }
    return seen + visible * colour;
}

// Shadows are soft, so they come from the overview and need no bricks.
fn blocked(point: vec3f) -> f32 {
    let at = vec4f(point, 1.0);
    let into_wedge = min(dot(scene.cuts[0], at), min(dot(scene.cuts[1], at), dot(scene.cuts[2], at)));
    return smoothstep(0.4, 1.0, coarse_voxel(point).a) * saturate(-30.0 * into_wedge);
}

fn sunlit(point: vec3f) -> f32 {
    var depth = 0.0;
    for (var i = 1.0; i <= 24.0; i += 1.0) {
        depth += i * blocked(point + scene.sun * (0.02 + 0.003 * i * i));
    }
    return exp(-0.12 * depth);
}

fn openness(point: vec3f, normal: vec3f) -> f32 {
    var covered = 0.0;
    for (var i = 1.0; i <= 4.0; i += 1.0) {
        covered += blocked(point + normal * 0.012 * i * i);
    }
    return 1.0 - 0.22 * covered;
}

fn glint(ray: vec3f, normal: vec3f, towards: vec3f, sharpness: f32) -> f32 {
    return pow(max(dot(normal, normalize(towards - ray)), 1e-4), sharpness);
}

fn shade(hit: Hit, ray: vec3f) -> vec3f {
    let point = scene.eye + hit.distance * ray;
    let normal = hit.normal;
    let in_hollow = f32(!hit.is_cut) * (1.0 - smoothstep(0.55, 0.65, length(point)));
    let sun = SUNLIGHT * sunlit(point + 0.02 * normal) * max(dot(normal, scene.sun), 0.0);
    let sky = SKYLIGHT * openness(point, normal) * (0.7 + 0.3 * normal.y);
    // A lamp in the middle of the hollow.
    let inwards = -normalize(point);
    let lamp = LAMPLIGHT * in_hollow * pow(max(dot(normal, inwards), 1e-4), 3.0);

    let mirrored = reflect(ray, normal);
    let fresnel = 0.03 + 0.6 * pow(saturate(1.0 + dot(ray, normal)), 5.0);
    let polish = max(f32(hit.is_cut), in_hollow);
    let glints = 4.0 * sun * glint(ray, normal, scene.sun, 90.0) + 1.5 * lamp * glint(ray, normal, inwards, 60.0);
    let reflected = in_hollow * glints + polish * fresnel * SKYLIGHT * smoothstep(-0.3, 0.9, mirrored.y);
    return look_into(hit, ray) * (sun + sky + lamp) + reflected;
}

fn backdrop(ray: vec3f) -> vec3f {
    let dark = vec3f(0.004, 0.005, 0.009);
    if ray.y >= 0.0 {
        return dark;
    }
    let point = scene.eye + ray * (GROUND - scene.eye.y) / ray.y;
    let spread = dot(point.xz, point.xz);
    if spread > 30.0 {
        return dark;
    }
    let lit = SKYLIGHT + SUNLIGHT * sunlit(point) * scene.sun.y;
    return dark + lit * vec3f(0.065, 0.07, 0.095) * exp(-0.3 * spread) * smoothstep(0.0, 1.4, spread);
}

@compute @workgroup_size(8, 8)
fn march(@builtin(global_invocation_id) id: vec3u) {
    let size = vec2f(textureDimensions(light));
    if any(vec2f(id.xy) >= size) { return; }
    let across = (2.0 * vec2f(id.xy) + 1.0 - size) / size;
    let ray = normalize(scene.forward + across.x * scene.right - across.y * scene.up);
    let hit = find_stone(ray);
    if hit.distance < FAR {
        textureStore(light, id.xy, vec4f(shade(hit, ray), 1.0));
    } else {
        textureStore(light, id.xy, vec4f(backdrop(ray), 1.0));
    }
}
