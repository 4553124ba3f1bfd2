struct Sun {
    shadow_from_world: mat4x4f,
    toward: vec3f,
    shadow_width: f32,
    colour: vec3f,
    intensity: f32,
}
