//! Runs an op on each plane of the frames that it binds.

use super::document::Item;
use super::frames::Frame;
use super::ops::{Op, refuse};
use super::{Kind, Loader, Resource, bindings};
use crate::data::TexelFormat;
use crate::video::Header;
use anyhow::{Context, Result, ensure};
use heddle::{CopyPass, Entity, Group};

/// What a plane that a mask leaves out is copied from: the first of these that the op has.
const SOURCES: [&str; 4] = ["src", "bottom", "from", "top"];

/// The plane that an op is being loaded for.
#[derive(Clone)]
pub(super) struct Plane {
    pub index: usize,
    /// That of the op's destination, or else of its first frame.
    pub header: Header,
}

impl Plane {
    pub fn is_chroma(&self) -> bool {
        matches!(self.index, 1 | 2)
    }
}

impl Loader<'_> {
    /// Spawns an op. If it binds frames, it is a group with the op for each plane that `mask` has.
    pub(super) fn op(
        &mut self,
        (name, spawn): (&str, Op),
        [pass, bind]: [Item; 2],
        params: Option<Item>,
        mask: Option<Item>,
    ) -> Result<Entity> {
        let bound = Vec::from_iter(bindings::of(pass).iter().map(|it| it.resource));
        // The YUV ops read or write all planes together.
        let first =
            bound.iter().find_map(|it| self.frames.get(*it)).filter(|_| !name.contains("yuv"));
        let Some(Frame { header, planes }) =
            self.frame_at(bind.member("dst")).filter(|_| first.is_some()).or(first).cloned()
        else {
            refuse(name, mask)
                .context("`planes` is for an op that goes through the planes of a frame")?;
            return spawn(self, pass, bind, params);
        };
        bound
            .iter()
            .try_for_each(|it| self.check_beside(name, it, &header))
            .map_err(|why| bind.error(why))?;
        let dst = bind.member("dst").filter(|it| self.frame_at(Some(*it)).is_some());
        let chosen =
            chosen_planes(mask, planes.len(), dst.is_none() && bind.member("dst").is_some())?;
        let source = SOURCES.into_iter().find_map(|key| bind.member(key));
        let source = source
            .map(|it| it.elements().ok().and_then(|list| list.first().copied()).unwrap_or(it));

        let (group, label) = (self.spawn_pass(Group), self.pass_name.clone());
        let outer = std::mem::replace(&mut self.graph, group);
        for (index, &plane) in planes.iter().enumerate() {
            (self.plane, self.pass_name) =
                (Some(Plane { index, header: header.clone() }), format!("{label}, plane {index}"));
            if chosen >> index & 1 == 1 {
                spawn(self, pass, bind, params)?;
            } else if let Some(source) = source.filter(|_| dst.is_some()) {
                let copy = CopyPass::new(self.view(source)?, plane);
                self.spawn_pass(copy);
            }
        }
        (self.plane, self.graph) = (None, outer);
        let order = match name {
            "bwdif" => Some("p".to_owned()),
            "interlace" => Some("t".to_owned()),
            _ => self.frame_at(source).map(|it| it.header.field_order()),
        };
        if let Some((order, dst)) =
            order.zip(dst.and_then(|it| self.frames.get_mut(it.resource_name().ok()?)))
        {
            dst.header.set_field_order(&order);
        }
        Ok(group)
    }

    /// Refuses a resource whose values an op would misread or misplace in the planes of such a frame.
    fn check_beside(&self, op: &str, name: &str, header: &Header) -> Result<()> {
        if let Some(Resource { kind: Kind::Texture { format, .. }, .. }) = self.resources.get(name)
        {
            let has_colours = TexelFormat::named(format).is_ok_and(|it| it.channels > 1);
            ensure!(
                !has_colours,
                "`{name}` has colours, and a frame has planes; convert one with `yuv_to_rgb` or `rgb_to_yuv`"
            );
        }
        let Some(other) = self.frames.get(name) else { return Ok(()) };
        let [ours, its] = [header, &other.header].map(|it| it.format);
        ensure!(
            ours.planes().len() == its.planes().len(),
            "its frames must have the same number of planes"
        );
        let resamples = matches!(op, "scale" | "v360");
        ensure!(
            resamples || ours.chroma == its.chroma,
            "its frames must have the same `chroma`; `scale` converts that"
        );
        ensure!(
            op == "expr" || ours.bits == its.bits,
            "its frames must have the same `bits`; an `expr` such as `x 4 *` converts those"
        );
        Ok(())
    }

    /// What a texture gets for a colour. A plane gets its luma, its chroma or its alpha in every channel.
    pub(super) fn stored(&self, colour @ [red, green, blue, alpha]: [f32; 4]) -> [f32; 4] {
        let Some(plane @ Plane { index, header }) = &self.plane else { return colour };
        let [of_red, of_blue] = self.videos.matrix.weights();
        let luma = of_red * red + (1.0 - of_red - of_blue) * green + of_blue * blue;
        let value = [
            luma,
            (blue - luma) / (2.0 - 2.0 * of_blue),
            (red - luma) / (2.0 - 2.0 * of_red),
            alpha,
        ][*index];
        let (step, white) = (
            f32::from(1u16 << (header.format.bits - 8)),
            ((1u32 << header.format.bits) - 1) as f32,
        );
        let (zero, span) = match (header.is_full_range() || *index == 3, plane.is_chroma()) {
            (true, is_chroma) => (if is_chroma { 128.0 * step } else { 0.0 }, white),
            (false, true) => (128.0 * step, 224.0 * step),
            (false, false) => (16.0 * step, 219.0 * step),
        };
        [(zero + span * value) / white; 4]
    }
}

/// An op that writes no frame has one result, so it takes one plane.
fn chosen_planes(mask: Option<Item>, planes: usize, has_one_result: bool) -> Result<u32> {
    let Some(mask) = mask else { return Ok(if has_one_result { 1 } else { 15 }) };
    match mask.integer::<u32>()? {
        16.. => Err(mask.expected("a mask from 0 to 15")),
        chosen if has_one_result && (chosen & ((1 << planes) - 1)).count_ones() != 1 => {
            Err(mask.expected("one plane's bit, since `dst` is no frame"))
        }
        chosen => Ok(chosen),
    }
}
