@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&arguments) {
        let draw = &arguments[id.x];
        draw.index_count = batches[id.x].index_count;
        atomicStore(&draw.instance_count, 0u);
        draw.first_index = 0u;
        draw.base_vertex = 0;
        draw.first_instance = 0u;
    }
}
