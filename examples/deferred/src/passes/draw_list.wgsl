struct Batch {
    start: u32,
    index_count: u32,
}

struct Arguments {
    index_count: u32,
    instance_count: atomic<u32>,
    first_index: u32,
    base_vertex: i32,
    first_instance: u32,
}

@group(1) @binding(0) var<storage, read> instances: array<Instance>;
@group(1) @binding(1) var<storage, read> batches: array<Batch>;
@group(1) @binding(2) var<storage, read_write> visible: array<u32>;
@group(1) @binding(3) var<storage, read_write> arguments: array<Arguments>;

fn add_to_list(instance_id: u32) {
    let batch = instances[instance_id].shape;
    visible[batches[batch].start + atomicAdd(&arguments[batch].instance_count, 1u)] = instance_id;
}
