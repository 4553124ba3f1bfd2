//! The image passes, against references on the CPU.

mod blur;
mod host;
mod light;
mod mips;
mod picture;
mod point;
mod scale;
mod support;
mod yuv;
