#version 450
// `b` is only read and `unused` is never touched, but neither declaration says so.
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer A { int a[]; };
layout(binding = 1) buffer B { int b[]; };
layout(binding = 2) buffer Result { int result[]; };
layout(binding = 3) buffer Unused { int unused[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    result[i] = a[i] - b[i];
}
