// Incompressible flow in a closed box, on a staggered grid: a cell holds the x velocity at its left
// face and the y velocity at its top face. Lengths are in cells and times in seconds.

override width: u32;
override height: u32;
// The dye's grid is this many times finer.
override detail: u32;

// Positions, radii and velocities are in heights of the box, from its centre.
struct Splat {
    position: vec2f,
    velocity: vec2f,
    colour: vec3f,
    radius: f32,
}

struct Step {
    seconds: f32,
    swirl: f32,
    drag: f32,
    fade: f32,
}

const SPLATS = 8u;

@group(0) @binding(0) var<uniform> settings: Step;
@group(0) @binding(1) var<uniform> splats: array<Splat, SPLATS>;
@group(0) @binding(2) var<storage, read> velocity: array<vec2f>;
@group(0) @binding(3) var<storage, read> curl: array<f32>;
@group(0) @binding(4) var<storage, read> divergence: array<f32>;
@group(0) @binding(5) var<storage, read> pressure: array<f32>;
@group(0) @binding(6) var<storage, read> dye: array<vec4f>;
@group(0) @binding(7) var<storage, read> carried: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> new_scalar: array<f32>;
@group(0) @binding(9) var<storage, read_write> new_velocity: array<vec2f>;
@group(0) @binding(10) var<storage, read_write> new_dye: array<vec4f>;
@group(0) @binding(11) var<uniform> tolerance: f32;
@group(0) @binding(12) var<storage, read_write> is_unsolved: atomic<u32>;

const RIGHT = vec2i(1, 0);
const DOWN = vec2i(0, 1);

fn cells() -> vec2u {
    return vec2u(width, height);
}

fn texels() -> vec2u {
    return cells() * detail;
}

fn index_in(size: vec2u, at: vec2i) -> u32 {
    let inside = vec2u(clamp(at, vec2i(0), vec2i(size) - 1));
    return inside.y * size.x + inside.x;
}

fn cell(at: vec2i) -> u32 {
    return index_in(cells(), at);
}

fn texel(at: vec2i) -> u32 {
    return index_in(texels(), at);
}

// Nothing flows through the far walls, whose faces no cell holds.
fn faces(at: vec2i) -> vec2f {
    return select(velocity[cell(at)], vec2f(0.0), at >= vec2i(cells()));
}

fn store_faces(at: vec2i, value: vec2f) {
    new_velocity[cell(at)] = select(value, vec2f(0.0), at == vec2i(0));
}

fn faces_between(position: vec2f) -> vec2f {
    let at = vec2i(floor(position));
    let part = fract(position);
    let upper = mix(faces(at), faces(at + RIGHT), part.x);
    return mix(upper, mix(faces(at + DOWN), faces(at + 1), part.x), part.y);
}

fn flow(position: vec2f) -> vec2f {
    return vec2f(faces_between(position - vec2f(0.0, 0.5)).x, faces_between(position - vec2f(0.5, 0.0)).y);
}

// Where the fluid that is here was a step ago, by the midpoint rule.
fn upstream(position: vec2f) -> vec2f {
    return position - settings.seconds * flow(position - 0.5 * settings.seconds * flow(position));
}

fn outflow(at: vec2i) -> f32 {
    let own = faces(at);
    return faces(at + RIGHT).x - own.x + faces(at + DOWN).y - own.y;
}

// How much of the fluid at a position a splat replaces in this step.
fn share(splat: Splat, position: vec2f) -> f32 {
    let offset = (position - 0.5 * vec2f(cells())) / f32(height) - splat.position;
    let reach = splat.radius * splat.radius;
    if dot(offset, offset) >= reach {
        return 0.0;
    }
    let closeness = 1.0 - dot(offset, offset) / reach;
    return 1.0 - exp(-90.0 * settings.seconds * closeness * closeness);
}

// At each cell's top left corner.
@compute @workgroup_size(32, 8)
fn find_curl(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= cells()) { return; }
    let at = vec2i(id.xy);
    let own = faces(at);
    new_scalar[cell(at)] = own.y - faces(at - RIGHT).y - own.x + faces(at - DOWN).x;
}

// Adds the splats, and gives back to eddies some of the spin that advection smooths away.
@compute @workgroup_size(32, 8)
fn push(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= cells()) { return; }
    let at = vec2i(id.xy);
    let corners = vec4f(curl[cell(at)], curl[cell(at + RIGHT)], curl[cell(at + DOWN)], curl[cell(at + 1)]);
    let spin = abs(corners);
    let slope = vec2f(spin.y + spin.w - spin.x - spin.z, spin.z + spin.w - spin.x - spin.y);
    let inwards = slope / (length(slope) + 0.5);
    let force = settings.swirl * dot(corners, vec4f(0.25)) * vec2f(inwards.y, -inwards.x);

    var pushed = (faces(at) + settings.seconds * force) * exp(-settings.drag * settings.seconds);
    for (var i = 0u; i < SPLATS; i++) {
        pushed = mix(pushed, splats[i].velocity * f32(height), share(splats[i], vec2f(at) + 0.5));
    }
    store_faces(at, pushed);
}

@compute @workgroup_size(32, 8)
fn advect(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= cells()) { return; }
    let corner = vec2f(id.xy);
    let x = flow(upstream(corner + vec2f(0.0, 0.5))).x;
    let y = flow(upstream(corner + vec2f(0.5, 0.0))).y;
    store_faces(vec2i(id.xy), vec2f(x, y));
}

@compute @workgroup_size(32, 8)
fn find_divergence(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= cells()) { return; }
    new_scalar[cell(vec2i(id.xy))] = outflow(vec2i(id.xy));
}

// The pressure that would leave a cell with no divergence, if its neighbours' stayed as they are.
fn balanced(at: vec2i) -> f32 {
    let across = pressure[cell(at - RIGHT)] + pressure[cell(at + RIGHT)];
    let along = pressure[cell(at - DOWN)] + pressure[cell(at + DOWN)];
    return 0.25 * (across + along - divergence[cell(at)]);
}

// One Jacobi iteration. Undamped, it would leave a checkerboard in the pressure for good.
@compute @workgroup_size(32, 8)
fn relax(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= cells()) { return; }
    let at = vec2i(id.xy);
    new_scalar[cell(at)] = mix(pressure[cell(at)], balanced(at), 0.95);
}

// Notes whether this pressure would leave some cell with too much divergence.
@compute @workgroup_size(32, 8)
fn judge(@builtin(global_invocation_id) id: vec3u) {
    let at = vec2i(id.xy);
    if all(id.xy < cells()) && 4.0 * abs(balanced(at) - pressure[cell(at)]) > tolerance {
        atomicStore(&is_unsolved, 1u);
    }
}

@compute @workgroup_size(32, 8)
fn project(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= cells()) { return; }
    let at = vec2i(id.xy);
    let slope = pressure[cell(at)] - vec2f(pressure[cell(at - RIGHT)], pressure[cell(at - DOWN)]);
    store_faces(at, faces(at) - slope);
}

fn texel_centre(at: vec2u) -> vec2f {
    return (vec2f(at) + 0.5) / f32(detail);
}

// How many texels the fluid at a texel moves in this step.
fn shift(at: vec2u) -> vec2f {
    return flow(texel_centre(at)) * settings.seconds * f32(detail);
}

fn bilinear(corners: array<vec4f, 4>, part: vec2f) -> vec4f {
    return mix(mix(corners[0], corners[1], part.x), mix(corners[2], corners[3], part.x), part.y);
}

fn dye_around(position: vec2f) -> array<vec4f, 4> {
    let at = vec2i(floor(position));
    return array(dye[texel(at)], dye[texel(at + RIGHT)], dye[texel(at + DOWN)], dye[texel(at + 1)]);
}

@compute @workgroup_size(32, 8)
fn pour(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= texels()) { return; }
    var colour = dye[texel(vec2i(id.xy))].rgb * exp(-settings.fade * settings.seconds);
    for (var i = 0u; i < SPLATS; i++) {
        colour = mix(colour, splats[i].colour, share(splats[i], texel_centre(id.xy)));
    }
    new_dye[texel(vec2i(id.xy))] = vec4f(colour, 0.0);
}

@compute @workgroup_size(32, 8)
fn carry(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= texels()) { return; }
    let source = vec2f(id.xy) - shift(id.xy);
    new_dye[texel(vec2i(id.xy))] = bilinear(dye_around(source), fract(source));
}

// MacCormack's correction: carrying the dye back shows twice the error of carrying it once.
@compute @workgroup_size(32, 8)
fn sharpen(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= texels()) { return; }
    let moved = shift(id.xy);
    let ahead = vec2f(id.xy) + moved;
    let at = vec2i(floor(ahead));
    let there = array(carried[texel(at)], carried[texel(at + RIGHT)], carried[texel(at + DOWN)], carried[texel(at + 1)]);
    let own = texel(vec2i(id.xy));
    let corrected = carried[own] + 0.45 * (dye[own] - bilinear(there, fract(ahead)));

    let sources = dye_around(vec2f(id.xy) - moved);
    let least = min(min(sources[0], sources[1]), min(sources[2], sources[3]));
    let most = max(max(sources[0], sources[1]), max(sources[2], sources[3]));
    new_dye[own] = clamp(corrected, least, most);
}

// The two terms below sum to means over the box.

@compute @workgroup_size(32, 8)
fn energy_terms(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= cells()) { return; }
    let speed = faces(vec2i(id.xy)) / f32(height);
    new_scalar[cell(vec2i(id.xy))] = 0.5 * dot(speed, speed) / f32(width * height);
}

@compute @workgroup_size(32, 8)
fn divergence_terms(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= cells()) { return; }
    new_scalar[cell(vec2i(id.xy))] = abs(outflow(vec2i(id.xy))) / f32(width * height);
}
