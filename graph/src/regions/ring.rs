//! First-in, first-out placement in a fixed capacity.

use super::lock;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// Offsets into staging memory that is mapped once. Any thread may use it.
///
/// Each slice follows the newest live one, or wraps to the start. A slice released between two
/// live ones is reused once all the older ones, or all the newer ones, are released too.
///
/// ```
/// let ring = heddle_graph::regions::Ring::new(100);
/// let (first, _second) = (ring.reserve(60, 4).unwrap(), ring.reserve(30, 4).unwrap());
/// assert!(ring.reserve(50, 4).is_none());
/// drop(first);
/// assert_eq!(ring.reserve(50, 4).unwrap().offset(), 0);
/// ```
pub struct Ring {
    capacity: u64,
    queue: Arc<Mutex<Queue>>,
}

#[derive(Default)]
struct Queue {
    /// Oldest first, and `None` once released. Both ends are live.
    slices: VecDeque<Option<Range<u64>>>,
    oldest_ticket: u64,
}

/// A contiguous part of a [`Ring`]. Dropping releases it, on any thread and in any order.
pub struct RingSlice {
    offset: u64,
    bytes: u64,
    /// A slice of no bytes isn't queued.
    ticket: Option<(Arc<Mutex<Queue>>, u64)>,
}

impl Ring {
    /// An empty ring of this many bytes.
    pub fn new(capacity: u64) -> Self {
        Ring { capacity, queue: Arc::default() }
    }

    /// Its size, all of which an empty ring grants at once.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// A slice at a multiple of `alignment`, which need not be a power of two. `None` when there
    /// is no room now.
    pub fn reserve(&self, bytes: u64, alignment: u64) -> Option<RingSlice> {
        if bytes == 0 {
            return Some(RingSlice { offset: 0, bytes, ticket: None });
        }
        let mut queue = lock(&self.queue);
        let offset = queue.gaps(self.capacity).into_iter().find_map(|gap| {
            let offset = gap.start.checked_next_multiple_of(alignment.max(1))?;
            (offset.checked_add(bytes)? <= gap.end).then_some(offset)
        })?;
        let ticket = queue.oldest_ticket + queue.slices.len() as u64;
        queue.slices.push_back(Some(offset..offset + bytes));
        Some(RingSlice { offset, bytes, ticket: Some((self.queue.clone(), ticket)) })
    }
}

impl Queue {
    /// Where the next slice may go, in order of preference.
    fn gaps(&self, capacity: u64) -> [Range<u64>; 2] {
        match (self.slices.front(), self.slices.back()) {
            (Some(Some(oldest)), Some(Some(newest))) if newest.start < oldest.start => {
                [newest.end..oldest.start, 0..0]
            }
            (Some(Some(oldest)), Some(Some(newest))) => [newest.end..capacity, 0..oldest.start],
            _ => [0..capacity, 0..0],
        }
    }

    fn release(&mut self, ticket: u64) {
        self.slices[(ticket - self.oldest_ticket) as usize] = None;
        while self.slices.pop_front_if(|slice| slice.is_none()).is_some() {
            self.oldest_ticket += 1;
        }
        while self.slices.pop_back_if(|slice| slice.is_none()).is_some() {}
    }
}

impl RingSlice {
    /// Where it starts in the ring.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Its size, as requested.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

impl std::fmt::Debug for RingSlice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "RingSlice({}..{})", self.offset, self.offset + self.bytes)
    }
}

impl Drop for RingSlice {
    fn drop(&mut self) {
        if let Some((queue, ticket)) = &self.ticket {
            lock(queue).release(*ticket);
        }
    }
}
