//! The plugin in real Bevy apps, headless and with pipelined rendering on.

mod assets;
mod cameras;
mod frames;
mod shaders;
mod support;
