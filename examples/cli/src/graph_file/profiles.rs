//! Carries the colour profiles of input pictures to the outputs that are made from them.

use super::{Kind, Loader, bindings, document::Item};
use std::collections::{HashMap, HashSet};

impl Loader<'_> {
    /// An output that is no input gets the profiles of the inputs that passes connect it to, in order.
    pub(super) fn pass_on_profiles(&mut self, inputs: &[&str], passes: &[Item]) {
        let tagged = inputs.iter().filter_map(|&name| match &self.resources[name].kind {
            Kind::Texture { profiles, .. } => Some((name, profiles.first()?.clone())),
            _ => None,
        });
        let tagged: Vec<_> = tagged.collect();
        if tagged.is_empty() {
            return;
        }
        let mut neighbours = HashMap::<_, Vec<_>>::new();
        for &pass in passes {
            let mut names: Vec<_> = bindings::of(pass).iter().map(|it| it.resource).collect();
            names.retain(|&it| {
                self.resources.get(it).is_some_and(|it| !matches!(it.kind, Kind::Sampler))
            });
            for pair in names.windows(2) {
                neighbours.entry(pair[0]).or_default().push(pair[1]);
                neighbours.entry(pair[1]).or_default().push(pair[0]);
            }
        }
        for (input, profile) in tagged {
            let (mut reached, mut open) = (HashSet::from([input]), vec![input]);
            while let Some(name) = open.pop() {
                open.extend(
                    neighbours.get(name).into_iter().flatten().filter(|it| reached.insert(**it)),
                );
            }
            let outputs = self.outputs.iter().map(|output| output.name.as_str());
            for name in outputs.filter(|it| reached.contains(it) && !inputs.contains(it)) {
                if let Some(Kind::Texture { profiles, .. }) =
                    self.resources.get_mut(name).map(|it| &mut it.kind)
                {
                    profiles.push(profile.clone());
                }
            }
        }
    }
}
