#version 450
layout(local_size_x = 1) in;
layout(constant_id = 0) const bool FLAG = false;
layout(constant_id = 1) const int OFFSET = -3;
layout(constant_id = 2) const uint COUNT = 7;
layout(constant_id = 10) const float SCALE = 1.5;
layout(binding = 0) writeonly buffer Result { uint flag; int offset; uint count; float scale; } result;

void main() {
    result.flag = FLAG ? 1 : 0;
    result.offset = OFFSET;
    result.count = COUNT;
    result.scale = SCALE;
}
