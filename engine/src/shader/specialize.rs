//! Turns what a pass fixes in a shader into values for the shader's constants.

use crate::Result;
use crate::components::Specialization;
use crate::error::{fault, suggest};
use naga::{Scalar, ScalarKind};

/// What can be set in one entry point. `K` is how its language refers to a constant.
pub(super) struct Knobs<K> {
    pub constants: Vec<Constant<K>>,
    /// Each shared array's name, and the constant that is its length, if one is.
    pub shared: Vec<(String, Option<K>)>,
    /// Each side of the workgroup: a constant, or else its fixed value.
    pub workgroup: [Result<K, u32>; 3],
    /// Names that mean nothing here, but are no mistake.
    pub ignored: Vec<String>,
}

pub(super) struct Constant<K> {
    pub key: K,
    /// Its name, its id, or both.
    pub names: Vec<String>,
    pub scalar: Scalar,
}

impl<K: Clone + PartialEq> Knobs<K> {
    pub fn has_constant(&self, name: &str) -> bool {
        self.constants.iter().flat_map(|it| &it.names).chain(&self.ignored).any(|it| it == name)
    }

    pub fn values(&self, special: &Specialization) -> Result<Vec<(&Constant<K>, f64)>> {
        let mut values = Vec::new();
        let mut set = |key: &K, value: f64| {
            let Some(constant) = self.constants.iter().find(|it| it.key == *key) else {
                return Ok(());
            };
            let name = constant.names.first().map_or("", String::as_str);
            if !holds(constant.scalar, value) {
                let Scalar { kind, width } = constant.scalar;
                return Err(fault!(
                    Params,
                    "the constant `{name}` is a {}-bit {kind:?}, which can't hold {value}",
                    width * 8
                ));
            }
            if values
                .iter()
                .any(|&(other, its): &(&Constant<K>, f64)| other.key == *key && its != value)
            {
                return Err(fault!(Params, "the constant `{name}` is given two different values"));
            }
            values.push((constant, value));
            Ok(())
        };
        let is_ignored = |name: &str| self.ignored.iter().any(|ignored| ignored == name);
        for (name, &bits) in &special.constants {
            match self.constants.iter().find(|it| it.names.iter().any(|known| known == name)) {
                Some(constant) => set(&constant.key, f64::from_bits(bits))?,
                None if is_ignored(name) => {}
                None => {
                    let names = self.constants.iter().flat_map(|it| &it.names);
                    return Err(fault!(Params, "the shader has no constant `{name}`")
                        .help(suggest(name, names)));
                }
            }
        }
        for (name, &len) in &special.shared_lengths {
            match self.shared.iter().find(|(known, _)| known == name) {
                Some(_) if len == 0 => {
                    return Err(fault!(Size, "the shared array `{name}` can't be empty"));
                }
                Some((_, Some(key))) => set(key, len.into())?,
                Some(_) => {
                    let error = fault!(
                        Params,
                        "the length of the shared array `{name}` is not a constant that can be set"
                    );
                    return Err(error.help("make it one, or set the constants that it rests on"));
                }
                None if is_ignored(name) => {}
                None => {
                    let names = self.shared.iter().map(|(name, _)| name);
                    return Err(fault!(Params, "the shader has no shared array `{name}`")
                        .help(suggest(name, names)));
                }
            }
        }
        for ((side, wanted), axis) in self
            .workgroup
            .iter()
            .zip(special.workgroup_size.into_iter().flatten())
            .zip(['x', 'y', 'z'])
        {
            match side {
                Ok(key) if wanted > 0 => set(key, wanted.into())?,
                &Err(fixed) if fixed == wanted && wanted > 0 => {}
                _ => {
                    let error =
                        fault!(Params, "the workgroup can't have {wanted} threads along {axis}");
                    return Err(error.help("only a side that the shader takes from a constant can be set, to 1 or more"));
                }
            }
        }
        Ok(values)
    }
}

fn holds(Scalar { kind, width }: Scalar, value: f64) -> bool {
    let values = 2f64.powi(i32::from(width) * 8);
    match kind {
        ScalarKind::Bool => value == 0.0 || value == 1.0,
        ScalarKind::Uint => value.fract() == 0.0 && (0.0..values).contains(&value),
        ScalarKind::Sint => value.fract() == 0.0 && (-values / 2.0..values / 2.0).contains(&value),
        _ if width == 2 => crate::util::nearest_f16(value).is_finite(),
        _ if width == 4 => (value as f32).is_finite(),
        _ => value.is_finite(),
    }
}
