
// The nearest texel that the picture has.
fn load(picture: texture_2d<f32>, texel: vec2i) -> vec4f {
    return textureLoad(picture, clamp(texel, vec2i(0), vec2i(textureDimensions(picture)) - 1), 0);
}
