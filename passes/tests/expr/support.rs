pub use heddle::*;
pub use heddle_passes::*;
pub use heddle_testing::platform::*;

use half::f16;
use std::sync::LazyLock;

pub type Size = [u32; 2];

/// A sample type, and its bits.
pub type Format = (Sample, u32);

pub const U8: Format = (Sample::U8, 8);
pub const U10: Format = (Sample::U16, 10);
pub const U16: Format = (Sample::U16, 16);
pub const F16: Format = (Sample::F16, 16);
pub const F32: Format = (Sample::F32, 32);
pub const FORMATS: [Format; 5] = [U8, U10, U16, F16, F32];

/// It has default limits and no features. NVIDIA's driver can hang if a device is destroyed while
/// other threads work, so it never is.
static GPU: LazyLock<Opened> = LazyLock::new(|| open(new_adapter(), wgpu::Features::empty()));

pub fn engine(options: Options) -> Engine {
    Engine::new(&GPU.0, &GPU.1, &GPU.2, options).unwrap()
}

/// Transients are poisoned, so reading one that nothing wrote gives NaN.
pub fn on_both(mut test: impl FnMut(&mut Engine)) {
    let (adapter, device, queue) = &*GPU;
    for executor in executors() {
        eprintln!("executor: {executor}");
        let options = Options::default().executor(executor).poison(true);
        test(&mut Engine::new(adapter, device, queue, options).unwrap());
    }
}

#[derive(Clone, Debug)]
pub struct Picture {
    pub size: Size,
    pub format: Format,
    pub values: Vec<f32>,
}

impl Picture {
    pub fn new(size: Size, format: Format, values: impl IntoIterator<Item = f32>) -> Self {
        let values = values.into_iter().take((size[0] * size[1]) as usize);
        Picture { size, format, values: values.map(|value| stored(value, format)).collect() }
    }

    pub fn row(values: &[f32]) -> Self {
        Picture::new([values.len() as u32, 1], F32, values.iter().copied())
    }

    /// Floats have fractions and both signs, and a few are special.
    pub fn random(rng: &mut fastrand::Rng, size: Size, format: Format) -> Self {
        let value = || match format.0 {
            Sample::U8 | Sample::U16 => rng.u32(..1 << format.1) as f32,
            _ if rng.u8(..16) == 0 => {
                rng.choice([0.0, -0.0, 0.5, f32::NAN, f32::INFINITY, f32::NEG_INFINITY]).unwrap()
            }
            _ => rng.f32() * 300.0 - 40.0,
        };
        Picture::new(size, format, std::iter::repeat_with(value))
    }

    pub fn bytes(&self) -> Vec<u8> {
        let encode = |&value: &f32| match self.format.0 {
            Sample::U8 => vec![value as u8],
            Sample::U16 => (value as u16).to_le_bytes().to_vec(),
            Sample::F16 => f16::from_f32(value).to_le_bytes().to_vec(),
            _ => value.to_le_bytes().to_vec(),
        };
        self.values.iter().flat_map(encode).collect()
    }

    pub fn spawn(&self, engine: &mut Engine) -> (Entity, Plane) {
        let buffer = engine.spawn(Buffer::from_slice(&self.bytes()));
        (buffer, Plane::buffer(buffer, self.format.0, self.size).bits(self.format.1))
    }
}

/// What is read back after a value is written in a format.
pub fn stored(value: f32, (sample, bits): Format) -> f32 {
    match sample {
        Sample::F32 => value,
        Sample::F16 => f16::from_f32(value).to_f32(),
        _ => value.clamp(0.0, ((1 << bits) - 1) as f32).round_ties_even() as u32 as f32,
    }
}

pub fn decode(bytes: &[u8], sample: Sample) -> Vec<f32> {
    let value = |bytes: &[u8]| match (sample, bytes) {
        (_, &[byte]) => byte.into(),
        (Sample::U16, &[low, high]) => u16::from_le_bytes([low, high]).into(),
        (_, &[low, high]) => f16::from_le_bytes([low, high]).to_f32(),
        _ => bytemuck::pod_read_unaligned(bytes),
    };
    bytes.chunks(sample.bytes() as usize).map(value).collect()
}

/// To the bit, except that all NaNs are alike.
pub fn is_same(a: f32, b: f32) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

#[track_caller]
pub fn assert_same(found: &[f32], expected: &[f32], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (index, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        assert!(is_same(found, expected), "pixel {index} is {found:?}, not {expected:?}: {what}");
    }
}

#[track_caller]
pub fn parse(text: &str) -> Expression {
    text.parse().unwrap()
}

/// An expression in a graph of its own.
pub struct Rig {
    pub expr: Expr,
    pub graph: Entity,
    pub pass: Entity,
    dst: (Entity, Sample),
}

impl Rig {
    /// The output has the first input's size, and starts at 77 so that a pixel left unwritten shows.
    #[track_caller]
    pub fn new(engine: &mut Engine, text: &str, inputs: &[Picture], format: Format) -> Self {
        let planes = Vec::from_iter(inputs.iter().map(|input| input.spawn(engine).1));
        let (dst, plane) =
            Picture::new(inputs[0].size, format, std::iter::repeat(77.0)).spawn(engine);
        let graph = engine.spawn(Graph);
        let pass = engine.spawn(PassOf(graph));
        Rig {
            expr: Expr::new(&parse(text), planes, plane).unwrap(),
            graph,
            pass,
            dst: (dst, format.0),
        }
    }

    #[track_caller]
    pub fn try_run(
        &self,
        engine: &mut Engine,
        alter: impl FnOnce(Expr) -> Expr,
    ) -> Result<Vec<f32>, ExpressionError> {
        engine.world().entity_mut(self.pass).insert(alter(self.expr.clone()));
        let outcome = engine.run(self.graph);
        let fault = engine.poll().into_iter().find_map(|event| match event {
            Event::Readback { pass, data, .. } => Expr::fault(engine.world(), pass, &data),
            _ => None,
        });
        let Some(fault) = fault else {
            outcome.unwrap();
            return Ok(decode(&engine.read(self.dst.0).unwrap(), self.dst.1));
        };
        let error = outcome.expect_err("a loop past its limit must fail the run");
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!(error.to_string().contains(&fault.to_string()), "{error}");
        Err(fault)
    }

    #[track_caller]
    pub fn run(&self, engine: &mut Engine, alter: impl FnOnce(Expr) -> Expr) -> Vec<f32> {
        self.try_run(engine, alter).unwrap()
    }
}

#[track_caller]
pub fn evaluate(engine: &mut Engine, text: &str, inputs: &[Picture], format: Format) -> Vec<f32> {
    Rig::new(engine, text, inputs, format).run(engine, |expr| expr)
}
