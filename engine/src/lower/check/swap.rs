//! Checks a swap. It is carried out later, by renaming.

use super::Checker;
use crate::Result;
use crate::components::{Lifetime, Swap, View};
use crate::error::fault;
use crate::ir::Op;
use crate::scene::ResourceDesc;

impl Checker<'_> {
    pub(super) fn swap(&mut self, swap: &Swap) -> Result<()> {
        let [first, second] = [
            self.scene.watch(swap.0[0], self.watcher)?,
            self.scene.watch(swap.0[1], self.watcher)?,
        ];
        let declared = |node| ResourceDesc::declared(node, self.scene, self.watcher, self.caps);
        let ((desc, lifetime), (other_desc, other_lifetime)) =
            (declared(first)?, declared(second)?);
        if lifetime != other_lifetime || matches!(lifetime, Lifetime::History | Lifetime::Exported)
        {
            let error = fault!(WrongEntity, "{first} and {second} can't be swapped");
            return Err(error.help("make both persistent, or both the same kind of transient"));
        }
        if desc.layout(&desc.whole()) != other_desc.layout(&other_desc.whole()) {
            return Err(fault!(
                Size,
                "{first} and {second} can't be swapped, since they differ in size or format"
            ));
        }
        if let Some(member) = [first, second]
            .into_iter()
            .find(|it| self.scene.tables.holders(it.entity).next().is_some())
        {
            return Err(fault!(WrongEntity, "{member} is in a table, so it can't be swapped")
                .help("copy it, or exchange the two indices"));
        }
        let pair = [self.region(View::of(first.entity))?, self.region(View::of(second.entity))?];
        if desc.bytes() > 0 {
            self.push(Op::Swap(pair.map(|region| region.resource)));
        }
        Ok(())
    }
}
