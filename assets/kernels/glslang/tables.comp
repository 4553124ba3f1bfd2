#version 450
#extension GL_EXT_nonuniform_qualifier : require
// Looks each index up in a table of pictures and in a table of buffers.
layout(local_size_x = 4) in;
layout(binding = 0) uniform sampler2D pictures[];
layout(set = 1, binding = 0) readonly buffer List { uint words[]; } lists[];
layout(binding = 1) readonly buffer Indices { int indices[]; };
layout(binding = 2) writeonly buffer Result { uint result[]; };

uint red(sampler2D picture) {
    return uint(round(255.0 * textureLod(picture, vec2(0.5), 0.0).r));
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    int index = indices[i];
    uint direct = uint(round(255.0 * textureLod(pictures[nonuniformEXT(index)], vec2(0.5), 0.0).r));
    result[i] = direct + 1000u * red(pictures[1]) + 1000000u * (lists[nonuniformEXT(index)].words[0] + lists[0].words.length() + lists[1].words.length());
}
