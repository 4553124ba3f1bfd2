//! The component that runs an expression.

use super::error::{ExpressionError, ExpressionErrorKind as Kind, Result};
use super::plane::{Form, Layout};
use super::token::{Property, Source};
use super::wgsl::{self, Job, Kernel, Program, STOPPED_BY_DRIVER};
use super::{Boundary, Expression, Plane, Sample, ScriptTarget};
use crate::members::{Members, Recipe, dismiss, rebuild};
use bevy_ecs::{component::Component, world::World};
use heddle::{Buffer, Check, Clear, Dispatch, Entity, Error, ErrorKind, Params};
use heddle::{Texture, View, ViewInfo, wgpu::TextureFormat};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

const ALPHA: usize = 3;

/// A pass that evaluates an [`Expression`] once for each pixel of its output. The expression is
/// compiled to WGSL that needs no device feature.
///
/// ```
/// # use heddle_passes::{Boundary, Expr, Plane, Sample};
/// # let planes = [heddle::Entity::PLACEHOLDER; 3];
/// let [x, y, dst] = planes.map(|buffer| Plane::buffer(buffer, Sample::U8, [1920, 1080]));
/// let fade = Expr::new(&"x[1,0] y x.Mix * +".parse()?, [x, y], dst)?.boundary(Boundary::Mirror);
/// let next = fade.clone().frame(1).property(0, "Mix", 0.25);
/// # Ok::<(), heddle_passes::ExpressionError>(())
/// ```
///
/// To change the frame number or a property, insert a modified clone of the component. Heddle then
/// uploads the new numbers, without compiling, planning or recording anything.
///
/// # Values
///
/// - An expression computes in `f32`, and pixel values are not scaled. An 8-bit pixel is 0 to 255,
///   even in a `Unorm` texture.
/// - A result for an integer output is clamped to the output's range and then rounded, with ties
///   to even. NaN becomes 0.
///
/// # Inputs and the output
///
/// - Inputs may differ from the output in type and size. Each input is clamped or mirrored at its
///   own edges. No input may overlap the output.
/// - For a texture, the expression runs once for each channel. It reads the same channel of each
///   input, or the input's last channel if it has fewer. Alpha is a special case, which
///   [`per_channel`](Self::per_channel) describes.
/// - An empty expression copies the first input, which must have the same sample type as the
///   output.
/// - Each input that a dispatch reads takes one binding, and so does each earlier stage that it
///   reads from memory. wgpu's default limits allow 8 storage buffers, including the output.
///   `Engine::headless` asks for as many as the device has.
///
/// If another expression reads this one's result pixel by pixel, Heddle fuses the two into one
/// dispatch.
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Expr {
    #[entities]
    inputs: Vec<View>,
    #[entities]
    dst: View,
    job: Job,
    /// Shared with clones, so that a frame's change of numbers writes no shader.
    program: Arc<OnceLock<Program>>,
    frame: u64,
    properties: HashMap<Property, f32>,
}

/// On the pass that checks which loop, if any, reached the limit.
#[derive(Component, Clone)]
struct LoopReport(Arc<OnceLock<Program>>);

impl LoopReport {
    fn fault(&self, data: &[u8]) -> Option<ExpressionError> {
        let status = u32::from_le_bytes(*data.first_chunk()?);
        let jump = (status & !STOPPED_BY_DRIVER).checked_sub(1)?;
        let (expression, span) = self.0.get()?.backward_jumps.get(jump as usize)?;
        let complaint = match status & STOPPED_BY_DRIVER {
            0 => format!("reached the limit of {} jumps backwards", Expression::MAX_ROUNDS),
            _ => "reached this driver's own limit on jumps backwards".to_owned(),
        };
        Some(expression.error(Kind::LoopLimit, span, complaint))
    }
}

impl Expr {
    /// Makes a pass that writes `dst`. The expression reads `inputs` as `x`, `y`, `z`, `a` and so
    /// on.
    ///
    /// # Errors
    /// If the expression reads an input that isn't given, or a plane is not supported. Also if the
    /// expression is empty and there is no first input with the sample type of `dst`.
    pub fn new(
        expression: &Expression,
        inputs: impl IntoIterator<Item = Plane>,
        dst: Plane,
    ) -> Result<Self> {
        Expr::per_channel(std::slice::from_ref(expression), inputs, dst)
    }

    /// Like [`new`](Self::new), with a separate expression for each channel of a texture.
    ///
    /// If there are fewer expressions than channels, the last one is used for the remaining colour
    /// channels. Without a fourth expression, alpha is copied from the first input if that has an
    /// alpha channel of the same type. Otherwise the output is opaque.
    ///
    /// # Errors
    /// As for [`new`](Self::new), or if there are no expressions or more than there are channels.
    pub fn per_channel(
        expressions: &[Expression],
        inputs: impl IntoIterator<Item = Plane>,
        dst: Plane,
    ) -> Result<Self> {
        let planes = Vec::from_iter(inputs);
        let mut inputs = planes.iter().map(Plane::layout).collect::<Result<Vec<_>>>()?;
        let mut output = dst.layout()?;
        let channels = for_channels(expressions, &inputs, &output)?;
        // A copy must keep all 32 bits of an integer, as it does those of a float.
        if output.sample == Sample::U32 && expressions[0].is_empty() {
            [&mut inputs[0], &mut output].into_iter().for_each(|it| *it = it.of_stage());
        }
        let inputs = inputs.into();
        Ok(Expr {
            inputs: planes.iter().map(|plane| plane.view).collect(),
            dst: dst.view,
            job: Job { channels, inputs, output, boundary: Boundary::default() },
            program: Arc::default(),
            frame: 0,
            properties: HashMap::new(),
        })
    }

    /// Like [`new`](Self::new), for a script in the [infix language](Expression::infix).
    ///
    /// The script is translated for the formats of these planes, once for each colour channel of a
    /// texture. A texture's size isn't known until the graph runs, so a script that writes a
    /// texture must use `$width` and `$height` in place of `__WIDTH__` and `__HEIGHT__`.
    ///
    /// # Errors
    /// As for [`new`](Self::new), or the first mistake in the script.
    pub fn infix(
        script: &str,
        inputs: impl IntoIterator<Item = Plane>,
        dst: Plane,
    ) -> Result<Self> {
        let (inputs, output) = (Vec::from_iter(inputs), dst.layout()?);
        let formats =
            inputs.iter().map(|it| Ok(it.layout()?.format())).collect::<Result<Vec<_>>>()?;
        let mut target = ScriptTarget::new(output.format(), formats);
        if let Form::Buffer { size } = output.form {
            target = target.size(size);
        }
        let translate = |channel| Expression::infix(script, &target.clone().plane(channel));
        let channels =
            (0..output.channels().min(ALPHA)).map(translate).collect::<Result<Vec<_>>>()?;
        Expr::per_channel(&channels, inputs, dst)
    }

    /// Sets what `x[dx,dy]` and `x[]:b` read beyond an edge. The default is [`Boundary::Clamp`].
    /// Changing it compiles a new shader.
    pub fn boundary(self, boundary: Boundary) -> Self {
        Expr { job: Job { boundary, ..self.job }, program: Arc::default(), ..self }
    }

    /// Sets the frame number, which the expression reads as `N`. The default is 0.
    pub fn frame(self, frame: u64) -> Self {
        Expr { frame, ..self }
    }

    /// Sets a *property*: a named number that belongs to an input. After
    /// `property(0, "Gain", 2.0)`, the token `x.Gain` gives 2. Inputs are counted from 0, and a
    /// value of `None` removes the property.
    pub fn property(mut self, input: usize, name: &str, value: impl Into<Option<f32>>) -> Self {
        let property = Property { input, name: name.to_owned() };
        match value.into() {
            Some(value) => self.properties.insert(property, value),
            None => self.properties.remove(&property),
        };
        self
    }

    /// Returns the WGSL of each of the pass's dispatches, in order.
    pub fn shaders(&self) -> impl ExactSizeIterator<Item = &str> {
        self.program().kernels.iter().map(|kernel| &*kernel.text)
    }

    /// Finds out which loop of an expression ran for too long.
    ///
    /// When a loop reaches [`Expression::MAX_ROUNDS`], the frame's output is unspecified. The
    /// frame reports a [fault](heddle::Event::Fault), followed by a
    /// [readback](heddle::Event::Readback). Call this function with that readback's pass and data,
    /// while the pass is still in `world`. It returns an error whose span is the jump in the
    /// expression's text, or `None` for any other readback.
    pub fn fault(world: &World, pass: Entity, data: &[u8]) -> Option<ExpressionError> {
        world.get::<LoopReport>(pass)?.fault(data)
    }

    fn program(&self) -> &Program {
        self.program.get_or_init(|| wgsl::compile(&self.job))
    }

    fn params(&self) -> Params {
        let params = Params::new().with("zero", 0u32).with("frame", (self.frame as f32).to_bits());
        let slot = |property| match self.properties.get(property) {
            Some(&value) => [value, 1.0, 0.0, 0.0].map(f32::to_bits),
            None => [f32::NAN, 0.0, 0.0, 0.0].map(f32::to_bits),
        };
        match &Vec::from_iter(self.program().properties.iter().map(slot))[..] {
            [] => params,
            slots => params.with("properties", slots),
        }
    }

    /// A transient of the output's size. It is cleared if its stage may leave pixels out.
    fn stage_plane(&self, members: &mut Members, name: &str, has_gaps: bool) -> View {
        let plane = match self.job.output.of_stage().words() {
            Some(words) => members.own(name, Buffer::of::<f32>(words as usize).transient()),
            None => {
                let base = members.own("output", self.dst);
                members.own(name, Texture::relative(TextureFormat::R32Float, base, 1.0).transient())
            }
        };
        if has_gaps {
            // A zeroed transient would not be cleared again for each round of a `Repeat`.
            members.pass(&format!("clear {name}"), Clear::new(plane));
        }
        plane.into()
    }

    /// Lets a dispatch find out which of the textures that it binds are sRGB.
    fn noting_srgb(&self, dispatch: Dispatch, kernel: &Kernel) -> Dispatch {
        let view = |plane: &Option<usize>| plane.map_or(self.dst, |input| self.inputs[input]);
        match &kernel.may_be_srgb[..] {
            [] => dispatch,
            planes => dispatch.adapt(planes.iter().map(view), note_srgb),
        }
    }
}

fn note_srgb(pass: Dispatch, views: &[ViewInfo]) -> heddle::Result<Dispatch> {
    let srgb = views.iter().enumerate().filter(|(_, it)| it.format.is_some_and(|it| it.is_srgb()));
    Ok(srgb.fold(pass, |pass, (index, _)| pass.constant(wgsl::srgb_constant(index), true)))
}

/// An expression for every channel of the output, none of them empty.
fn for_channels(
    expressions: &[Expression],
    inputs: &[Layout],
    output: &Layout,
) -> Result<Arc<[Expression]>> {
    let (given, channels) = (expressions.len(), output.channels());
    if !(1..=channels).contains(&given) {
        let message =
            format!("{given} expressions are given, and the output takes 1 to {channels}");
        return Err(ExpressionError::new(Kind::Format, message));
    }
    let copyable = inputs.first().filter(|first| first.has_samples_of(output));
    let for_channel = |channel: usize| match &expressions[channel.min(given - 1)] {
        _ if channel == ALPHA && given <= ALPHA => match copyable {
            Some(first) if first.channels() > ALPHA => "x".parse(),
            _ => output.white().to_string().parse(),
        },
        given if !given.is_empty() => given.check_inputs(inputs.len()).map(|()| given.clone()),
        _ if copyable.is_some() => "x".parse(),
        _ => {
            let (kind, why) = match inputs {
                [] => (Kind::MissingInput, "there is none"),
                _ => (Kind::Format, "the output has another format; write `x` to convert it"),
            };
            let message = format!("an empty expression copies the first input, but {why}");
            Err(ExpressionError::new(kind, message))
        }
    };
    (0..channels).map(for_channel).collect()
}

impl Recipe for Expr {
    fn describe(&self, members: &mut Members) {
        // WGSL has no empty arrays, so no shader can be written for these.
        if self.job.inputs.iter().chain([&self.job.output]).any(|it| it.words() == Some(0)) {
            return;
        }
        let (program, params) = (self.program(), self.params());
        let status = (!program.backward_jumps.is_empty())
            .then(|| members.own("status", Buffer::of::<u32>(1).transient_zeroed()));
        let mut stages = HashMap::new();
        for kernel in &program.kernels {
            let name = kernel.stage.map_or("result".to_owned(), |stage| format!("stage {stage}"));
            let dst = kernel.stage.map_or(self.dst, |stage| {
                *stages.entry(stage).or_insert(self.stage_plane(members, &name, kernel.scatters))
            });
            let shader = members.own("shader", kernel.shader.clone());
            let mut dispatch = self.noting_srgb(Dispatch::new(shader), kernel);
            for &source in &kernel.sources {
                let view = match source {
                    Source::Input(input) => self.inputs[input],
                    Source::Stage(stage) => stages[&stage],
                };
                dispatch = dispatch.bind(wgsl::variable(source), view);
            }
            dispatch = kernel
                .read_once
                .iter()
                .map(|&it| wgsl::variable(it))
                .fold(dispatch, Dispatch::reads_once);
            if let Some(status) = status.filter(|_| kernel.has_loops) {
                dispatch = dispatch.bind("status", status);
            }
            // A caller's buffer may go on beyond the plane.
            let covers =
                !kernel.scatters && (kernel.stage.is_some() || self.job.output.words().is_none());
            let dispatch =
                if covers { dispatch.overwrite("dst", dst) } else { dispatch.bind("dst", dst) };
            members.pass(&name, (dispatch.group_per_tile("dst", kernel.tile), params.clone()));
        }
        if let Some(status) = status {
            let report = LoopReport(self.program.clone());
            let known = report.clone();
            let check = Check::new(status, move |data| match known.fault(data) {
                Some(fault) => Err(Error::new(ErrorKind::Limit, fault.to_string())),
                None => Ok(()),
            });
            members.pass("loop report", (check, report));
        }
    }
}
