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

// How the first two sources fit the destination, in two bits each.
override fits = 0u;
override first_covers = (fits & 1u) != 0u;
override first_is_one_texel = (fits & 2u) != 0u;
override second_covers = (fits & 4u) != 0u;
override second_is_one_texel = (fits & 8u) != 0u;

// Each is like `load`, for the texel that is being written.
fn load_first(picture: texture_2d<f32>, texel: vec2i) -> vec4f {
    return load_fitting(picture, texel, first_covers, first_is_one_texel);
}

fn load_second(picture: texture_2d<f32>, texel: vec2i) -> vec4f {
    return load_fitting(picture, texel, second_covers, second_is_one_texel);
}

// Without a clamp, fusion sees that a texel is the thread's own, and the driver that a plain colour needs loading only once.
fn load_fitting(picture: texture_2d<f32>, texel: vec2i, covers: bool, is_one_texel: bool) -> vec4f {
    let nearest = select(min(texel, last_texel(picture)), vec2i(), is_one_texel);
    return textureLoad(picture, select(nearest, texel, covers), 0);
}
