// The nearest texel that the picture has.
fn load(picture: texture_2d<f32>, texel: vec2i) -> vec4f {
    return load_within(picture, texel, last_texel(picture));
}

// For loops, since a driver may ask the texture for its size again in every round.
fn load_within(picture: texture_2d<f32>, texel: vec2i, last: vec2i) -> vec4f {
    return textureLoad(picture, clamp(texel, vec2i(0), last), 0);
}

fn last_texel(picture: texture_2d<f32>) -> vec2i {
    return vec2i(textureDimensions(picture)) - 1;
}

// A bit for each source that is at least as large as the destination.
override covering_sources = 0u;
override first_covers = (covering_sources & 1u) != 0u;
override second_covers = (covering_sources & 2u) != 0u;

// Each is like `load`, for the texel that is being written. Without a clamp, fusion sees that it is the thread's own.
fn load_first(picture: texture_2d<f32>, texel: vec2i) -> vec4f {
    return textureLoad(picture, select(min(texel, last_texel(picture)), texel, first_covers), 0);
}

fn load_second(picture: texture_2d<f32>, texel: vec2i) -> vec4f {
    return textureLoad(picture, select(min(texel, last_texel(picture)), texel, second_covers), 0);
}
