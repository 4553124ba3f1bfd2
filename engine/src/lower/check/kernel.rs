//! Notes what fusing a dispatch would take, and has it round its texels as it would if it were fused.

use super::Checker;
use crate::Result;
use crate::components::Dispatch;
use crate::error::{fault, suggest};
use crate::ir::{Call, DispatchSize, Input, Kernel, PipelineRef};
use crate::pipelines::Entry;
use crate::shader::{EntryKey, Interface, changes_values};
use std::sync::Arc;

impl Checker<'_> {
    /// The entry point that a dispatch names for being fused, if it names one.
    pub(super) fn element_entry(&mut self, dispatch: &Dispatch) -> Result<Option<Arc<Entry>>> {
        let name = dispatch.late.as_ref().and_then(|it| it.element_entry.clone());
        let key = name.map(|name| EntryKey { name: Some(name), ..dispatch.entry_key(false) });
        key.map(|key| self.entry(dispatch.shader, &key)).transpose()
    }

    pub(super) fn note_kernel(
        &mut self,
        dispatch: &Dispatch,
        by_element: Option<Arc<Entry>>,
        call: &mut Call,
        size: &DispatchSize,
    ) -> Result<()> {
        let Call { pipeline: PipelineRef::Compute(entry, variant), inputs, .. } = call else {
            unreachable!("it has just been checked")
        };
        let (interface, mut read_once) = (&entry.interface, 0);
        for name in dispatch.late.iter().flat_map(|it| &it.read_once) {
            if !interface.declared.contains(name) {
                let error = fault!(
                    Binding,
                    "it is said to be read once, but the shader has no such variable"
                );
                return Err(error
                    .at_binding(name)
                    .help(suggest(name, interface.declared.names.iter())));
            }
            read_once |=
                interface.slots.iter().position(|it| it.is_called(name)).map_or(0, |it| 1 << it);
        }
        let is_intermediate = |input: &Input| {
            input
                .region()
                .map(|it| self.resource(it))
                .is_some_and(|it| it.is_transient() && !it.is_private)
        };
        if by_element.is_none() && !inputs.iter().any(is_intermediate) {
            return Ok(());
        }
        let threads = match *size {
            DispatchSize::Direct(groups) => {
                [0, 1, 2].map(|it| groups[it].saturating_mul(interface.workgroup[it]))
            }
            _ => [1; 3],
        };
        let (own, variant_so_far) = (interface.clone(), variant.clone());
        let mut kernel = Kernel {
            entry: entry.clone(),
            variant: variant_so_far,
            by_element: own,
            threads,
            read_once,
        };
        if let Some(by_element) = by_element {
            kernel.by_element = by_element.interface.clone();
            let output = check_element_entry(&kernel)?;
            kernel.threads = self.items_of(&interface.slots[output].name, interface, inputs)?;
        }

        let (Ok(own), Ok(by_element)) = (interface.elements(), kernel.by_element.elements()) else {
            self.out.kernel = Some(Box::new(kernel));
            return Ok(());
        };
        let mut written = None;
        for (index, (slot, its)) in
            kernel.by_element.slots.iter().zip(&by_element.slots).enumerate()
        {
            let slot = kernel.slot_of(slot).expect("it was checked");
            written = written.or((by_element.output == Ok(index)).then_some(slot));
            kernel.read_once |=
                u64::from(its.reach.is_ok_and(|it| it.is_own(kernel.threads))) << slot;
        }
        for (slot, (input, its)) in inputs.iter().zip(&own.slots).enumerate() {
            let may_be_fused = match interface.slots[slot].effect.writes() {
                true => written == Some(slot),
                false => kernel.read_once >> slot & 1 == 1,
            };
            let texture = input.region().filter(|it| self.resource(it).desc.shape().is_some());
            let format = texture.map(|it| self.format(it)).filter(|&it| changes_values(it));
            let is_rounded = may_be_fused && its.reach.is_ok() && is_intermediate(input);
            variant.rounded.extend(format.filter(|_| is_rounded).map(|it| (slot, it)));
        }
        kernel.variant = variant.clone();
        self.out.kernel = Some(Box::new(kernel));
        Ok(())
    }
}

/// Returns the slot that both entry points write.
fn check_element_entry(kernel: &Kernel) -> Result<usize> {
    let Interface { entry_name: name, slots, .. } = &*kernel.by_element;
    let output = kernel.by_element.elements().and_then(|it| it.output);
    let output = output
        .map_err(|why| fault!(Shader, "`{name}` can't be its element entry, since it {why}"))?;
    let own = &kernel.entry.interface;
    if let Some(other) = slots.iter().find(|it| kernel.slot_of(it).is_none()) {
        let error = fault!(Shader, "`{name}` uses it, and `{}` doesn't", own.entry_name);
        return Err(error.at_binding(&other.name));
    }
    let output = kernel.slot_of(&slots[output]).expect("it was just found");
    match (0..own.slots.len()).find(|&it| own.slots[it].effect.writes() != (it == output)) {
        Some(slot) => {
            Err(fault!(Shader, "only one of `{}` and `{name}` writes it", own.entry_name)
                .at_binding(&own.slots[slot].name))
        }
        None => Ok(output),
    }
}
