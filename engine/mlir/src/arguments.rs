//! The buffers of one launch.

use std::ffi::c_void;

/// Each is both an input and an output.
pub struct Arguments(Vec<Argument>);

struct Argument {
    start: *mut u8,
    len: usize,
    /// What it held, and what the kernel gets in its place.
    copy: Option<[Vec<u8>; 2]>,
}

impl Arguments {
    /// One that overlaps another is copied, and so is one that a kernel sees as more words than it has.
    ///
    /// # Safety
    /// As for [`mgpuLaunchKernel`](crate::mgpuLaunchKernel), for as long as the result lasts.
    pub unsafe fn new(parameters: *const *const c_void, count: usize) -> Self {
        // SAFETY: the caller vouches for the list.
        let read = |index| unsafe {
            let [address, size] = [0, 1].map(|it| *parameters.add(2 * index + it));
            (*address.cast::<*mut u8>(), *size.cast::<usize>())
        };
        let all = Vec::from_iter((0..count).map(read));
        let argument = |&(start, len): &(*mut u8, usize)| {
            let meets = |it: &&(*mut u8, usize)| {
                it.0 < start.wrapping_add(len) && start < it.0.wrapping_add(it.1)
            };
            let copy = (all.iter().filter(meets).count() != 1 || len % 4 != 0).then(|| {
                // SAFETY: the caller vouches for the buffer.
                let mut held = Vec::from_iter((0..len).map(|at| unsafe { *start.add(at) }));
                held.resize(len.max(1).next_multiple_of(4), 0);
                [held.clone(), held]
            });
            Argument { start, len, copy }
        };
        Arguments(all.iter().map(argument).collect())
    }

    pub fn slices(&mut self) -> impl Iterator<Item = &mut [u8]> {
        self.0.iter_mut().map(|it| match &mut it.copy {
            Some([_, given]) => &mut given[..],
            // SAFETY: it overlaps no other, and the caller of `new` vouched for it.
            None => unsafe { std::slice::from_raw_parts_mut(it.start, it.len) },
        })
    }

    /// Only what the kernel changed goes back, so that an input doesn't undo an output in the same memory.
    pub fn write_back(self) {
        for Argument { start, len, copy } in self.0 {
            let Some([before, after]) = copy else { continue };
            for at in (0..len).filter(|&at| before[at] != after[at]) {
                // SAFETY: it is inside the buffer.
                unsafe { *start.add(at) = after[at] };
            }
        }
    }
}
