//! Reads Y4M straight into staging memory. The `y4m` crate lacks 9, 14 and 16 bits, and can't tell
//! a truncated frame from the end of the stream.

use super::header::{Header, MAGIC, Tags};
use super::is_standard_stream;
use crate::data::{File, Limit, extension};
use anyhow::{Context, Result, bail, ensure};
use heddle::wgpu::WriteOnly;
use std::io::{BufRead, BufReader, Cursor, ErrorKind, Read, stdin};
use std::path::{Path, PathBuf};

const MAX_LINE_BYTES: u64 = 64 << 10;
/// Small enough to stay in cache on its way to the staging memory.
const CHUNK_BYTES: usize = 256 << 10;

pub enum Input {
    File(File),
    Video(Reader),
}

pub struct Reader {
    pub path: PathBuf,
    pub header: Header,
    /// How many frames have begun.
    pub frames: u64,
    bytes: BufReader<Box<dyn Read>>,
}

pub enum Next {
    Frame(Tags),
    End,
    /// The stream ends within a frame.
    Truncated,
}

impl Input {
    /// Video is told by its first bytes, since a pipe has no telling name. A `.bin` file never is.
    pub fn open(path: &Path) -> Result<Input> {
        let open = || {
            let mut source: Box<dyn Read> = match is_standard_stream(path) {
                true => Box::new(stdin()),
                false => Box::new(std::fs::File::open(path)?),
            };
            let mut bytes = Vec::new();
            source.by_ref().take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
            ensure!(!is_standard_stream(path) || !bytes.is_empty(), "it is empty");
            let is_video =
                extension(path) == "y4m" || bytes == MAGIC.as_bytes() && extension(path) != "bin";
            let source = Cursor::new(bytes).chain(source);
            match is_video {
                true => Reader::new(path, Box::new(source)).map(Input::Video),
                false => File::from_source(path, source, Limit::Data).map(Input::File),
            }
        };
        open().with_context(|| unreadable(path))
    }

    pub fn open_all<'a>(paths: impl Iterator<Item = &'a Path> + Clone) -> Result<Vec<Input>> {
        let piped = paths.clone().filter(|path| is_standard_stream(path)).count();
        ensure!(piped < 2, "only one input can be `-`; give the others named pipes");
        paths.map(Input::open).collect()
    }
}

impl Reader {
    fn new(path: &Path, source: Box<dyn Read>) -> Result<Self> {
        let mut bytes = BufReader::with_capacity(CHUNK_BYTES, source);
        let line = read_line(&mut bytes)?;
        ensure!(line.starts_with(MAGIC.as_bytes()), "it is not Y4M video");
        let tags = tags_after(MAGIC, &line).context("its header is cut short or malformed")?;
        Ok(Reader { path: path.to_owned(), header: Header::parse(tags)?, frames: 0, bytes })
    }

    /// Reads up to the next frame's samples.
    pub fn next(&mut self) -> Result<Next> {
        self.find_frame().with_context(|| unreadable(&self.path))
    }

    /// Returns false if the stream ends first.
    pub fn fill(&mut self, mut room: WriteOnly<[u8]>) -> Result<bool> {
        while !room.is_empty() {
            let chunk = match self.bytes.fill_buf() {
                Ok([]) => return Ok(false),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                chunk => chunk.with_context(|| unreadable(&self.path))?,
            };
            let len = chunk.len().min(room.len());
            room.slice(..len).copy_from_slice(&chunk[..len]);
            room = room.into_slice(len..);
            self.bytes.consume(len);
        }
        Ok(true)
    }

    fn find_frame(&mut self) -> Result<Next> {
        loop {
            let line = read_line(&mut self.bytes)?;
            if let Some(tags) = tags_after("FRAME", &line) {
                self.frames += 1;
                return Ok(Next::Frame(tags));
            }
            // Streams that were joined with `cat` each have a header.
            if let Some(tags) = tags_after(MAGIC, &line) {
                let (old, new) = (self.header.format, Header::parse(tags)?.format);
                ensure!(old == new, "it changes from {old} to {new} at frame {}", self.frames);
                continue;
            }
            let begins = |word: &str| word.bytes().zip(&line).all(|(wanted, &it)| wanted == it);
            let is_cut = !line.ends_with(b"\n") && (line.len() as u64) < MAX_LINE_BYTES;
            return match line.as_slice() {
                [] => Ok(Next::End),
                b"\n" => continue,
                _ if is_cut && (begins("FRAME") || begins(MAGIC)) => Ok(Next::Truncated),
                _ => bail!(
                    "frame {} doesn't start with a FRAME line, so the data is not {}",
                    self.frames,
                    self.header.format
                ),
            };
        }
    }
}

fn read_line(bytes: &mut impl BufRead) -> Result<Vec<u8>> {
    let mut line = Vec::new();
    bytes.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
    Ok(line)
}

/// The tags of a whole line that starts with this word.
fn tags_after(word: &str, line: &[u8]) -> Option<Tags> {
    let rest = line.strip_prefix(word.as_bytes())?.strip_suffix(b"\n")?;
    matches!(rest, [] | [b' ', ..]).then(|| Tags::parse(rest))
}

fn unreadable(path: &Path) -> String {
    format!("can't read {}", super::input_name(path))
}
