#version 450
layout(local_size_x = 16) in;
layout(set = 0, binding = 1) readonly buffer A { float a[]; };
layout(set = 0, binding = 4) uniform Params { float scale; float bias; } params;
layout(set = 1, binding = 2) readonly buffer B { float b[]; };
layout(set = 1, binding = 7) writeonly buffer Result { float result[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    result[i] = a[i] * params.scale + b[i] + params.bias;
}
