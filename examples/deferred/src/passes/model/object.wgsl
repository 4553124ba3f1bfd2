struct Object {
    world_from_model: mat4x4f,
    // The corners of its box in the world.
    low: vec3f,
    geometry: u32,
    high: vec3f,
    material: u32,
    first_index: u32,
    index_count: u32,
    base_vertex: u32,
    batch: u32,
}

@group(2) @binding(0) var<storage, read> objects: array<Object>;
