#version 450
layout(local_size_x = 16) in;
layout(push_constant) uniform Params { float scale; uint count; vec4 bias; } params;
layout(binding = 0) buffer Values { float values[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < params.count) {
        values[i] = values[i] * params.scale + params.bias[i % 4];
    }
}
