#version 450
#extension GL_NV_shader_sm_builtins : require
// Only NVIDIA's driver has this built-in, and only with an extension enabled.
layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Result { uint multiprocessors; };

void main() {
    multiprocessors = gl_SMCountNV;
}
