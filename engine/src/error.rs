//! The one error type: a kind to match on, and a message that says how to mend the fault.

use bevy_ecs::entity::Entity;
use std::fmt;

/// A result whose error is Heddle's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The rule that was broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An entity is gone, or is not what it was used as.
    WrongEntity,
    /// A shader doesn't compile, or lacks the entry point.
    Shader,
    /// A binding is missing, unknown, or given something that doesn't suit it.
    Binding,
    /// Parameters don't match the shader's uniform.
    Params,
    /// A range is out of bounds or misaligned, or two sizes disagree.
    Size,
    /// One pass uses the same memory in two ways that exclude each other.
    Conflict,
    /// A transient is read before anything writes it.
    Uninitialized,
    /// An import was not supplied, or can't be used as the graph asks.
    Import,
    /// Something exceeds a limit of the device or of the options.
    Limit,
    /// The device or the executor lacks a feature.
    Unsupported,
    /// There is no device, or it refused the work.
    Device,
    /// The GPU or its driver ran out of memory. This is either the error of a whole call, or a
    /// fault of the pass that needed the memory. No data is lost, and the next frame tries again.
    OutOfMemory,
    /// The device is lost for good: see [`Renderer::replace_device`](crate::Renderer::replace_device).
    DeviceLost,
    /// Your own code failed. Heddle itself never uses this kind.
    Other,
}

/// An error in a graph, a shader or the device.
///
/// An error in a single pass is called a *fault*. Faults don't stop a frame, and are listed in
/// [`Report::faults`](crate::Report::faults).
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    pass: Option<(Entity, String)>,
    binding: Option<String>,
    message: String,
    help: Option<String>,
    needed_budget: Option<u64>,
    is_pending: bool,
}

/// Builds an [`Error`] from a kind and a format string.
macro_rules! fault {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}
pub(crate) use fault;

impl Error {
    /// A fault of your own, for a [`Callback`](crate::Callback) to return or an
    /// [`Invalid`](crate::Invalid) to hold.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Error(Box::new(Details {
            kind,
            pass: None,
            binding: None,
            message: message.into(),
            help: None,
            needed_budget: None,
            is_pending: false,
        }))
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn in_pass(mut self, pass: Entity, label: impl fmt::Display) -> Self {
        self.0.pass = Some((pass, label.to_string()));
        self
    }

    pub(crate) fn at_binding(mut self, name: &str) -> Self {
        self.0.binding = Some(name.to_owned());
        self
    }

    /// No fault, but the reason that a pass can't run yet. Users never see one.
    pub(crate) fn pending() -> Self {
        Error::new(ErrorKind::Shader, String::new()).awaited()
    }

    /// A pass with this error waits, and is not at fault.
    pub(crate) fn awaited(mut self) -> Self {
        self.0.is_pending = true;
        self
    }

    pub(crate) fn is_pending(&self) -> bool {
        self.0.is_pending
    }

    pub(crate) fn noting(mut self, note: &str) -> Self {
        self.0.message += &format!("\n  note: {note}");
        self
    }

    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    pub(crate) fn met_by_budget(mut self, bytes: u64) -> Self {
        self.0.needed_budget = Some(bytes);
        self
    }

    /// If a graph didn't fit in [`Options::budget`](crate::Options::budget), the smallest budget
    /// that Heddle found it to fit in.
    pub fn needed_budget(&self) -> Option<u64> {
        self.0.needed_budget
    }

    /// The rule that was broken.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The pass that has the error, if the error belongs to one pass.
    pub fn pass(&self) -> Option<Entity> {
        self.0.pass.as_ref().map(|(pass, _)| *pass)
    }

    /// The name of the shader variable that the error is about, if there is one.
    pub fn binding(&self) -> Option<&str> {
        self.0.binding.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.0.pass, &self.0.binding) {
            (Some((_, pass)), Some(binding)) => write!(f, "pass {pass}, binding `{binding}`: ")?,
            (Some((_, pass)), None) => write!(f, "pass {pass}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.0.message)?;
        self.0.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

// `unwrap` and `main` print errors with `Debug`, and those readers need the message most.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Lists names for a message: `` `a`, `b` ``, or `none`.
pub(crate) fn list<T: fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}

/// Help for a name that isn't among these. It offers one only if a slip of the fingers explains it.
pub(crate) fn suggest(
    wrong: &str,
    names: impl Iterator<Item: AsRef<str> + fmt::Display> + Clone,
) -> String {
    let wrong = wrong.to_lowercase();
    let slips = |name: &str| strsim::damerau_levenshtein(&wrong, &name.to_lowercase());
    match names.clone().min_by_key(|name| slips(name.as_ref())) {
        Some(nearest) if 3 * slips(nearest.as_ref()) <= wrong.len().max(nearest.as_ref().len()) => {
            format!("did you mean `{nearest}`? The choices are {}", list(names))
        }
        None => "there are none to choose from".to_owned(),
        _ => format!("the choices are {}", list(names)),
    }
}
