//! Panoramas, and the pictures of wide lenses.

use super::each_texel::each_texel;
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::require;
use bevy_ecs::component::Component;
use heddle::{Params, View};

type Matrix = [[f32; 3]; 3];

/// Converts a picture from one [`Projection`] to another, with bilinear interpolation. For
/// example, it can show a part of a 360° panorama as an ordinary camera would see it.
///
/// ```
/// # use heddle_passes::{Projection, Reproject};
/// # let [panorama, view] = [heddle::Entity::PLACEHOLDER; 2];
/// let lens = Projection::Flat { fov: [90.0, 60.0] };
/// let pass = Reproject::new(panorama, Projection::Equirectangular, view, lens).yaw(30.0).pitch(-10.0);
/// ```
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Reproject {
    #[entities]
    src: View,
    #[entities]
    dst: View,
    projections: [Projection; 2],
    /// From the output's directions to the input's, by rows. x is to the right, y down and z ahead.
    rotation: Matrix,
    background: [f32; 4],
}

/// How a picture maps viewing directions to texels. Each `fov` is the horizontal and the vertical
/// field of view, in degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is a field of view")]
pub enum Projection {
    /// The whole sphere, by longitude and latitude.
    Equirectangular,
    /// An ordinary lens. The field of view must be under 180°.
    Flat { fov: [f32; 2] },
    /// A wide projection that preserves local shapes. The field of view must be under 360°.
    Stereographic { fov: [f32; 2] },
    /// The distance from the centre is in proportion to the angle from straight ahead.
    Fisheye { fov: [f32; 2] },
    /// Two fisheyes side by side. The right one looks ahead, and the left one behind.
    DualFisheye { fov: [f32; 2] },
}

impl Projection {
    /// Its number in the shader, and how far its edges are from its centre in its own measure.
    fn describe(self, members: &mut Members) -> (u32, [f32; 2]) {
        let (number, fov, limit, reach): (_, _, f32, fn(f32) -> f32) = match self {
            Projection::Equirectangular => return (0, [180f32.to_radians(), 90f32.to_radians()]),
            Projection::Flat { fov } => (1, fov, 180f32.next_down(), f32::tan),
            Projection::Stereographic { fov } => {
                (2, fov, 360f32.next_down(), |half| (half / 2.0).tan())
            }
            Projection::Fisheye { fov } => (3, fov, 360.0, |half| half),
            Projection::DualFisheye { fov } => (4, fov, 360.0, |half| half),
        };
        require(members, fov.iter().all(|&it| it > 0.0 && it <= limit), || {
            format!("`fov` is {fov:?}, and must be between 0 and {}", limit.round())
        });
        (number, fov.map(|it| reach((it / 2.0).to_radians())))
    }
}

impl Reproject {
    /// Converts `src`, which has the projection `from`, to `dst`, which has the projection `to`.
    /// Both look straight ahead until you turn the view. They may have any sizes.
    pub fn new(
        src: impl Into<View>,
        from: Projection,
        dst: impl Into<View>,
        to: Projection,
    ) -> Self {
        let rotation = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        Reproject {
            src: src.into(),
            dst: dst.into(),
            projections: [from, to],
            rotation,
            background: [0.0; 4],
        }
    }

    /// Turns the view to the right by this many degrees.
    ///
    /// Yaw, pitch and roll apply in the order that you call them. Each turns the view about its
    /// own axes, as the earlier turns left them.
    pub fn yaw(self, degrees: f32) -> Self {
        self.turned([2, 0], degrees)
    }

    /// Tilts the view upwards by this many degrees.
    pub fn pitch(self, degrees: f32) -> Self {
        self.turned([1, 2], degrees)
    }

    /// Rolls the view clockwise by this many degrees.
    pub fn roll(self, degrees: f32) -> Self {
        self.turned([0, 1], degrees)
    }

    /// Sets the colour for directions that the source doesn't show. The default is transparent
    /// black.
    pub fn background(self, background: [f32; 4]) -> Self {
        Reproject { background, ..self }
    }

    /// Turns one of the view's axes towards another.
    fn turned(mut self, [from, to]: [usize; 2], degrees: f32) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        for row in &mut self.rotation {
            (row[from], row[to]) =
                (cos * row[from] + sin * row[to], cos * row[to] - sin * row[from]);
        }
        self
    }
}

impl Recipe for Reproject {
    fn describe(&self, members: &mut Members) {
        let is_finite = self.rotation.as_flattened().iter().all(|it| it.is_finite());
        require(members, is_finite, || "`yaw`, `pitch` and `roll` must be finite".to_owned());
        let [(from, from_reach), (to, to_reach)] = self.projections.map(|it| it.describe(members));
        let pass = each_texel(members, each_texel_shader!("reproject", "load"), self.dst)
            .bind("src", self.src);
        let params = Params::new()
            .with("rows", self.rotation)
            .with("background", self.background)
            .with("projections", [from, to])
            .with("src_reach", from_reach)
            .with("dst_reach", to_reach);
        members.pass("look", (pass, params));
    }
}
