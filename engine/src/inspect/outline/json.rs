//! Writes the JSON in a page. `serde_json` would do, but in every crate that depends on it, even
//! indirectly, its comparisons keep `assert_eq!(words, [])` from compiling.

/// Text that is safe within a script element.
pub(super) struct Json(pub String);

macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        Json(format!("{{{}}}", [$(format!("\"{}\":{}", $key, Json::from($value).0)),*].join(",")))
    };
}

macro_rules! array {
    ($($value:expr),* $(,)?) => { Json::from_iter([$(Json::from($value)),*]) };
}

pub(super) use {array, object};

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        let mut json = String::from('"');
        for char in text.chars() {
            match char {
                // Within a script element, only a `<` can start anything.
                '"' | '\\' | '<' | '\0'..' ' => json += &format!("\\u{:04x}", u32::from(char)),
                _ => json.push(char),
            }
        }
        Json(json + "\"")
    }
}

impl From<String> for Json {
    fn from(text: String) -> Self {
        Json::from(&*text)
    }
}

impl From<&String> for Json {
    fn from(text: &String) -> Self {
        Json::from(&**text)
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Json {
            fn from(number: $number) -> Self {
                Json(number.to_string())
            }
        }
    )*};
}

numbers!(u32, u64, u128, usize);

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(|| Json("null".to_owned()), Into::into)
    }
}

impl<T: Into<Json>> FromIterator<T> for Json {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values: Vec<_> = values.into_iter().map(|value| value.into().0).collect();
        Json(format!("[{}]", values.join(",")))
    }
}
