//! The ops of the passes for video. They have the names and the defaults of FFmpeg's filters.

use super::Loader;
use super::document::{Item, flag};
use super::images::{float, per_axis, views};
use super::ops::{Builder, Op, fields};
use anyhow::Result;
use heddle::Entity;
use heddle::bevy_ecs::{self, component::Component};
use heddle_passes::*;

pub(super) const OPS: [(&str, Op); 8] = [
    ("bwdif", bwdif),
    ("interlace", interlace),
    ("nlmeans", nlmeans),
    ("xfade", xfade),
    ("v360", v360),
    ("scdet", scdet),
    ("blackdetect", blackdetect),
    ("color", color),
];

/// FFmpeg's tenth of the way from black to white, in the limited range.
const BLACK_LEVEL: f32 = 37.5 / 255.0;

/// Makes a transition's progress follow the frames of the run.
#[derive(Component, Clone, Copy)]
pub(super) struct Schedule {
    start: u32,
    frames: u32,
}

impl Schedule {
    pub fn progress(self, frame: u64) -> f32 {
        match frame.checked_sub(self.start.into()) {
            Some(past) if past < self.frames.into() => past as f32 / self.frames as f32,
            Some(_) => 1.0,
            None => 0.0,
        }
    }
}

fn bwdif(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [previous, src, next, dst] = views(loader, bind, ["previous", "src", "next", "dst"])?;
    let [parity, second] = fields(params, ["parity", "second_field"])?;
    let is_top_first =
        loader.frame_at(bind.member("src")).is_none_or(|it| it.header.field_order() != "b");
    let is_top_first =
        parity.map_or(Ok(is_top_first), |it| it.choice(&[("tff", true), ("bff", false)]))?;
    let pass = Deinterlace::new([previous, src, next], dst)
        .top_field_first(is_top_first)
        .second_field(flag(second)?);
    Ok(loader.spawn_pass(pass))
}

fn interlace(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let ([top, bottom, dst], [low_pass]) =
        (views(loader, bind, ["top", "bottom", "dst"])?, fields(params, ["lowpass"])?);
    let choices =
        [("off", LowPass::Off), ("linear", LowPass::Linear), ("complex", LowPass::Complex)];
    let pass = Interlace::new(top, bottom, dst).set(
        low_pass,
        |it| it.choice(&choices),
        Interlace::low_pass,
    )?;
    Ok(loader.spawn_pass(pass))
}

fn nlmeans(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [src, dst] = views(loader, bind, ["src", "dst"])?;
    let [strength, patch, window] = fields(params, ["strength", "patch", "window"])?;
    let pass = NlMeans::new(src, dst)
        .set(strength, float, NlMeans::strength)?
        .set(patch, Item::integer, NlMeans::patch)?
        .set(window, Item::integer, NlMeans::window)?;
    Ok(loader.spawn_pass(pass))
}

fn xfade(loader: &mut Loader, pass: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    use TransitionKind::*;
    let [from, to, dst] = views(loader, bind, ["from", "to", "dst"])?;
    let [kind, progress, start, frames] =
        fields(params, ["transition", "progress", "start", "frames"])?;
    let kinds = [
        ("fade", Fade),
        ("wipeleft", WipeLeft),
        ("wiperight", WipeRight),
        ("wipeup", WipeUp),
        ("wipedown", WipeDown),
        ("wipetl", WipeTopLeft),
        ("wipetr", WipeTopRight),
        ("wipebl", WipeBottomLeft),
        ("wipebr", WipeBottomRight),
        ("slideleft", SlideLeft),
        ("slideright", SlideRight),
        ("slideup", SlideUp),
        ("slidedown", SlideDown),
        ("circleopen", CircleOpen),
        ("circleclose", CircleClose),
        ("dissolve", Dissolve),
        ("pixelize", Pixelize),
    ];
    let transition =
        Transition::new(from, to, dst).set(kind, |it| it.choice(&kinds), Transition::kind)?;
    match (progress, start, frames) {
        (Some(progress), None, None) => {
            Ok(loader.spawn_pass(transition.progress(float(progress)?)))
        }
        (None, start, Some(frames)) => {
            let schedule =
                Schedule { start: start.map_or(Ok(0), Item::integer)?, frames: frames.integer()? };
            Ok(loader.spawn_pass((transition.progress(schedule.progress(0)), schedule)))
        }
        _ => Err(params
            .unwrap_or(pass)
            .error("`xfade` needs either `progress`, or `frames` and perhaps `start`")),
    }
}

fn v360(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [src, dst] = views(loader, bind, ["src", "dst"])?;
    let [input, output, input_fov, output_fov, yaw, pitch, roll, order] = fields(
        params,
        ["input", "output", "input_fov", "output_fov", "yaw", "pitch", "roll", "order"],
    )?;
    let [from, to] =
        [projection(input, "equirect", input_fov)?, projection(output, "flat", output_fov)?];
    let mut pass = Reproject::new(src, from, dst, to).background(loader.stored([0.0; 4]));
    let orders = ["ypr", "yrp", "pyr", "pry", "ryp", "rpy"].map(|it| (it, it));
    for axis in order.map_or(Ok("ypr"), |it| it.choice(&orders))?.chars() {
        pass = match axis {
            'y' => pass.set(yaw, float, Reproject::yaw),
            'p' => pass.set(pitch, float, Reproject::pitch),
            _ => pass.set(roll, float, Reproject::roll),
        }?;
    }
    Ok(loader.spawn_pass(pass))
}

fn projection(name: Option<Item>, usual: &str, fov: Option<Item>) -> Result<Projection> {
    let given = fov.map(|it| per_axis(it, float)).transpose()?;
    let wide = given.unwrap_or([180.0; 2]);
    let all = [
        ("equirect", Projection::Equirectangular),
        ("flat", Projection::Flat { fov: given.unwrap_or([90.0, 45.0]) }),
        ("stereographic", Projection::Stereographic { fov: wide }),
        ("fisheye", Projection::Fisheye { fov: wide }),
        ("dfisheye", Projection::DualFisheye { fov: wide }),
    ];
    match (name.map_or(Ok(all[usize::from(usual == "flat")].1), |it| it.choice(&all))?, fov) {
        (Projection::Equirectangular, Some(fov)) => {
            Err(fov.error("`equirect` is the whole sphere, and takes no field of view"))
        }
        (projection, _) => Ok(projection),
    }
}

fn scdet(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let ([previous, src, dst], []) =
        (views(loader, bind, ["previous", "src", "dst"])?, fields(params, [])?);
    Ok(loader.spawn_pass(SceneChange::new(previous, src, dst)))
}

fn blackdetect(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let ([src, dst], [level]) = (views(loader, bind, ["src", "dst"])?, fields(params, ["level"])?);
    let is_limited =
        loader.plane.as_ref().is_some_and(|it| it.index == 0 && !it.header.is_full_range());
    let level = level.map_or(Ok(if is_limited { BLACK_LEVEL } else { 0.1 }), float)?;
    Ok(loader.spawn_pass(BlackShare::new(src, dst, level)))
}

fn color(loader: &mut Loader, pass: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let ([dst], [colour]) = (views(loader, bind, ["dst"])?, fields(params, ["color"])?);
    let colour = params.unwrap_or(pass).require(colour, "color")?;
    let colour = match colour.elements()?.into_iter().map(float).collect::<Result<Vec<_>>>()?[..] {
        [red, green, blue] => [red, green, blue, 1.0],
        [red, green, blue, alpha] => [red, green, blue, alpha],
        _ => return Err(colour.expected("red, green, blue and perhaps alpha")),
    };
    let fill = Fill::new(dst, loader.stored(colour));
    Ok(loader.spawn_pass(fill))
}
