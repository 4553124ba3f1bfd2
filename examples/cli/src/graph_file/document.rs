//! TOML values that know where they are, so that every error can give its line.

use crate::{data::File, suggest};
use anyhow::{Error, Result, anyhow};
use std::{fmt::Display, path::PathBuf};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

pub struct Document {
    pub path: PathBuf,
    text: String,
    /// Where each line starts.
    lines: Vec<usize>,
}

impl Document {
    pub fn new(file: File) -> Result<Self> {
        let (path, text) = (file.path.clone(), file.into_text()?);
        let lines = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Ok(Document { path, text, lines })
    }

    pub fn parse(&self) -> Result<Spanned<DeValue<'_>>> {
        let table = DeTable::parse(&self.text);
        let table = table.map_err(|error| {
            self.error(error.span().map_or(0, |span| span.start), error.message())
        })?;
        Ok(Spanned::new(table.span(), DeValue::Table(table.into_inner())))
    }

    /// An error at a byte offset.
    pub fn error(&self, at: usize, message: impl Display) -> Error {
        anyhow!("{}: {message}", self.place(at))
    }

    /// The file and the line of a byte offset.
    fn place(&self, at: usize) -> String {
        format!("{}:{}", self.path.display(), self.lines.partition_point(|&start| start <= at))
    }
}

/// Says that `name` is not among `known`, and suggests one that is like it or else lists some.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known = Vec::from_iter(known);
    let advice = match (suggest::alike(name, &known), &known[..]) {
        (Some(nearest), _) => format!("did you mean `{nearest}`?"),
        (None, []) => "the graph file has none".to_owned(),
        (None, _) => format!("the choices are {}", suggest::some_of(&known)),
    };
    format!("unknown {what} `{name}`; {advice}")
}

/// Like [`unknown`], with all the choices: they are the format's own words, and not in the file.
fn not_among(what: &str, name: &str, known: &[&str]) -> String {
    if known.is_empty() {
        return format!("unknown {what} `{name}`; none is taken here");
    }
    let suggestion = suggest::alike(name, known).map(|it| format!("; did you mean `{it}`?"));
    let (suggestion, choices) = (suggestion.unwrap_or_default(), known.join(", "));
    format!("unknown {what} `{name}`{suggestion}\n  help: the choices are {choices}")
}

/// A value, and the key that it is under.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    document: &'a Document,
    pub key: &'a str,
    pub at: usize,
    pub value: &'a DeValue<'a>,
}

impl<'a> Item<'a> {
    pub fn root(document: &'a Document, root: &'a Spanned<DeValue<'a>>) -> Self {
        Item { document, key: "the graph file", at: 0, value: root.get_ref() }
    }

    pub fn error(&self, message: impl Display) -> Error {
        self.document.error(self.at, message)
    }

    /// Its file and line.
    pub fn place(&self) -> String {
        self.document.place(self.at)
    }

    pub fn expected(&self, what: &str) -> Error {
        self.error(format_args!("`{}` must be {what}", self.key))
    }

    /// A table's members, in the order written.
    pub fn members(self) -> Result<Vec<Item<'a>>> {
        let table = self.value.as_table().ok_or_else(|| self.expected("a table"))?;
        let mut members: Vec<_> = table.iter().map(|entry| self.child(entry)).collect();
        members.sort_by_key(|member| member.at);
        Ok(members)
    }

    /// None too if this is no table.
    pub fn member(self, key: &str) -> Option<Item<'a>> {
        self.value.as_table()?.get_key_value(key).map(|entry| self.child(entry))
    }

    fn child(self, (key, value): (&'a Spanned<DeString<'a>>, &'a Spanned<DeValue<'a>>)) -> Self {
        Item { key: key.get_ref(), at: key.span().start, value: value.get_ref(), ..self }
    }

    /// The name in a binding, whether or not that is a table.
    pub fn resource_name(self) -> Result<&'a str> {
        self.member("buffer").or(self.member("texture")).unwrap_or(self).text()
    }

    /// The members with these keys. Any other is an error.
    pub fn fields<const N: usize>(self, keys: [&str; N]) -> Result<[Option<Item<'a>>; N]> {
        let mut fields = [None; N];
        for member in self.members()? {
            let index = keys.iter().position(|&key| key == member.key);
            fields[index.ok_or_else(|| member.error(not_among("key", member.key, &keys)))?] =
                Some(member);
        }
        Ok(fields)
    }

    pub fn require(&self, field: Option<Item<'a>>, key: &str) -> Result<Item<'a>> {
        field.ok_or_else(|| self.error(format_args!("`{}` needs `{key}`", self.key)))
    }

    pub fn elements(self) -> Result<Vec<Item<'a>>> {
        let array = self.value.as_array().ok_or_else(|| self.expected("an array"))?;
        Ok(array
            .iter()
            .map(|element| Item { at: element.span().start, value: element.get_ref(), ..self })
            .collect())
    }

    pub fn text(self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.expected("a string"))
    }

    /// A string that is the name of one of these.
    pub fn choice<T: Copy>(self, choices: &[(impl AsRef<str>, T)]) -> Result<T> {
        let text = self.text()?;
        let names: Vec<_> = choices.iter().map(|(name, _)| name.as_ref()).collect();
        let index = names.iter().position(|&name| name == text);
        Ok(choices[index.ok_or_else(|| self.error(not_among(self.key, text, &names)))?].1)
    }

    pub fn integer<T: TryFrom<i64>>(self) -> Result<T> {
        let integer = self.value.as_integer().ok_or_else(|| self.expected("a whole number"))?;
        let value = i64::from_str_radix(integer.as_str(), integer.radix())
            .ok()
            .and_then(|it| it.try_into().ok());
        value
            .ok_or_else(|| self.error(format_args!("{integer} is out of range for `{}`", self.key)))
    }

    pub fn real(self) -> Result<f64> {
        match self.value {
            DeValue::Float(float) => Ok(float.as_str().parse()?),
            DeValue::Integer(_) => Ok(self.integer::<i64>()? as f64),
            _ => Err(self.expected("a number")),
        }
    }

    /// One to three counts, or one alone. The rest are 1.
    pub fn counts(self) -> Result<[u32; 3]> {
        let elements = if self.value.is_array() { self.elements()? } else { vec![self] };
        if !(1..=3).contains(&elements.len()) {
            return Err(self.expected("one to three whole numbers"));
        }
        let mut counts = [1; 3];
        for (count, element) in counts.iter_mut().zip(elements) {
            *count = element.integer()?;
        }
        Ok(counts)
    }
}

/// False where the key is absent.
pub fn flag(field: Option<Item>) -> Result<bool> {
    field.map_or(Ok(false), |item| {
        item.value.as_bool().ok_or_else(|| item.expected("true or false"))
    })
}

pub fn members_of(field: Option<Item>) -> Result<Vec<Item>> {
    field.map_or(Ok(Vec::new()), Item::members)
}
