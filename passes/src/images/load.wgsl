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
