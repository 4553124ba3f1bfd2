// Bilinear filtering of one channel by `textureGather`. Unlike a sampler's own, it has full
// precision and works on every format.

struct Quad {
    uv: vec2f,
    // In the order that `textureGather` returns texels.
    weights: vec4f,
}

// `position` is in texels, and is whole at their centres.
fn quad_around(position: vec2f, size: vec2u) -> Quad {
    let corner = floor(position);
    let far = position - corner;
    let near = 1.0 - far;
    let weights = vec4f(near.x, far.x, far.x, near.x) * vec4f(far.y, far.y, near.y, near.y);
    return Quad((corner + 1.0) / vec2f(size), weights);
}
