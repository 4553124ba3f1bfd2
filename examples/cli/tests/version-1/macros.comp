#version 450
layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer Source { uint source; };
layout(binding = 1) buffer Result { uint result; };
void main() { result = source + uint(WHOLE / REAL * TEXT); }
