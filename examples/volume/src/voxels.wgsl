// Finds voxels through the table, and notes which bricks rays need. Points run from -1 to 1.

@group(1) @binding(0) var<storage, read> table: array<u32>;
@group(1) @binding(1) var<storage, read_write> needs: array<atomic<u32>>;
@group(1) @binding(2) var pool: texture_3d<f32>;
@group(1) @binding(3) var overview: texture_3d<f32>;
@group(1) @binding(4) var smoothly: sampler;

override bricks_a_side: u32;

// A brick is 32 voxels wide, so there are 31 gaps between them.
const SIDE = 32.0;
const GAPS = SIDE - 1.0;

// The top byte of an entry.
const MISSING = 0u;
const EMPTY = 1u;

struct Brick {
    index: u32,
    state: u32,
    // Its least point, and its first voxel in the pool.
    corner: vec3f,
    slot: vec3f,
}

fn no_brick() -> Brick {
    return Brick(~0u, MISSING, vec3f(), vec3f());
}

fn brick_width() -> f32 {
    return 2.0 / f32(bricks_a_side);
}

fn voxel_width() -> f32 {
    return brick_width() / GAPS;
}

fn is_empty(brick: Brick) -> bool {
    return brick.state == EMPTY;
}

// The brick around a point. `visible` is how much of what is there would reach the eye.
fn enter(last: Brick, point: vec3f, visible: f32) -> Brick {
    let at = min(vec3u(max(point + 1.0, vec3f(0.0)) / brick_width()), vec3u(bricks_a_side - 1u));
    let index = (at.z * bricks_a_side + at.y) * bricks_a_side + at.x;
    if index == last.index {
        return last;
    }
    // Thousands of rays enter each brick, and loads don't contend as writes do.
    let need = 1u + u32(255.0 * visible);
    if atomicLoad(&needs[index]) < need {
        atomicMax(&needs[index], need);
    }
    let entry = (vec4u(table[index]) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(255u);
    return Brick(index, entry.w, vec3f(at) * brick_width() - 1.0, vec3f(entry.xyz) * SIDE);
}

fn coarse_voxel(point: vec3f) -> vec4f {
    let side = vec3f(textureDimensions(overview));
    return textureSampleLevel(overview, smoothly, ((0.5 * point + 0.5) * (side - 1.0) + 0.5) / side, 0.0);
}

// sRGB colour, and how solid it is.
fn voxel(brick: Brick, point: vec3f) -> vec4f {
    if brick.state == MISSING {
        return coarse_voxel(point);
    }
    if is_empty(brick) {
        return vec4f(0.0);
    }
    let inside = clamp((point - brick.corner) / voxel_width(), vec3f(0.0), vec3f(GAPS));
    return textureSampleLevel(pool, smoothly, (brick.slot + inside + 0.5) / vec3f(textureDimensions(pool)), 0.0);
}

// The way out of the stone, from differences that stay within the brick.
fn outwards(brick: Brick, point: vec3f) -> vec3f {
    let low = max(point - 0.6 * voxel_width(), brick.corner);
    let high = min(point + 0.6 * voxel_width(), brick.corner + brick_width());
    let fall = vec3f(
        voxel(brick, vec3f(low.x, point.yz)).a - voxel(brick, vec3f(high.x, point.yz)).a,
        voxel(brick, vec3f(point.x, low.y, point.z)).a - voxel(brick, vec3f(point.x, high.y, point.z)).a,
        voxel(brick, vec3f(point.xy, low.z)).a - voxel(brick, vec3f(point.xy, high.z)).a,
    );
    return normalize(fall / (high - low) + vec3f(0.0, 1e-6, 0.0));
}
