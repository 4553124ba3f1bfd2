//! The image passes, against references on the CPU.

mod alpha;
mod blur;
mod cloning;
mod colour;
mod edits;
mod fusion;
mod host;
mod light;
mod mips;
mod picture;
mod point;
mod scale;
mod sizes;
mod support;
mod video;
mod yuv;
