use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

/// What a pass fixes in its shader. Each distinct one has a pipeline of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Specialization {
    /// By name or id: the bits of an `f64`, which holds any 32-bit value.
    pub constants: BTreeMap<Cow<'static, str>, u64>,
    pub shared_lengths: BTreeMap<Cow<'static, str>, u32>,
    pub workgroup_size: Option<[u32; 3]>,
    pub subgroup_size: Option<u32>,
}

impl Specialization {
    pub fn of(special: &mut Option<Arc<Self>>) -> &mut Self {
        Arc::make_mut(special.get_or_insert_default())
    }
}
