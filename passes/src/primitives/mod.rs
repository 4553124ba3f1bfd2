//! Parallel algorithms on buffers of numbers.
