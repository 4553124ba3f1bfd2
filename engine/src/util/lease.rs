//! Numbers that go back to their owner when the last holder lets go.

use crossbeam::queue::SegQueue;
use std::sync::Arc;

/// A hold on a number, such as that of a slot. Clones share it.
#[derive(Clone)]
pub(crate) struct Lease(Arc<Held>);

struct Held {
    number: u32,
    returned: Arc<SegQueue<u32>>,
}

/// Gives out leases, and collects their numbers once they have ended.
#[derive(Default)]
pub(crate) struct Lessor(Arc<SegQueue<u32>>);

impl Lessor {
    pub fn lease(&self, number: u32) -> Lease {
        Lease(Arc::new(Held { number, returned: self.0.clone() }))
    }

    pub fn take_returned(&self) -> Option<u32> {
        self.0.pop()
    }
}

impl Lease {
    pub fn is_only_holder(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.returned.push(self.number);
    }
}
