//! Staging memory that is mapped once, and handed out as a ring.

use super::Buffer;
use heddle_graph::regions::{self, RingSlice};
use std::{ptr::NonNull, sync::Arc};

/// A multiple of every texel size, and of a cache line.
const ALIGNMENT: u64 = 256;

pub(crate) struct Ring {
    offsets: regions::Ring,
    buffer: Arc<Buffer>,
}

/// A part of a ring. Any frame whose commands touch it must own it until the frame has finished.
pub(crate) struct Span {
    offsets: RingSlice,
    buffer: Arc<Buffer>,
}

impl Ring {
    /// For all of a buffer that is mapped, and that nothing else uses.
    pub fn new(buffer: Arc<Buffer>, bytes: u64) -> Self {
        Ring { offsets: regions::Ring::new(bytes), buffer }
    }

    pub fn reserve(&self, bytes: u64) -> Option<Span> {
        Some(Span { offsets: self.offsets.reserve(bytes, ALIGNMENT)?, buffer: self.buffer.clone() })
    }
}

impl Span {
    pub fn offset(&self) -> u64 {
        self.offsets.offset()
    }

    pub fn write(&mut self) -> wgpu::WriteOnly<'_, [u8]> {
        // SAFETY: no other span overlaps it, and no frame owns it, or it couldn't be borrowed so.
        unsafe { wgpu::WriteOnly::new(self.bytes()) }
    }

    /// Calls `read` with the spans' bytes, once all that was submitted so far has finished. No later
    /// frame may touch them.
    pub fn when_done(
        spans: Vec<Arc<Span>>,
        queue: &wgpu::Queue,
        read: impl FnOnce(&[&[u8]]) + Send + 'static,
    ) {
        queue.on_submitted_work_done(move || {
            // SAFETY: the GPU has finished with them, the memory is coherent, and they are shared,
            // so the host can't write them either.
            read(&spans.iter().map(|span| unsafe { span.bytes().as_ref() }).collect::<Vec<_>>());
        });
    }

    fn bytes(&self) -> NonNull<[u8]> {
        let memory = &self.buffer.memory;
        let block = memory.block().mapped.expect("`create_mapped` checked it");
        // SAFETY: the span is within its buffer, and that is within the mapped block.
        let start = unsafe { block.add((memory.offset() + self.offset()) as usize) };
        NonNull::slice_from_raw_parts(start, self.offsets.bytes() as usize)
    }
}
