//! The language, one word at a time on the CPU. It shares no code with the compiler, and takes only
//! expressions that are right.

use crate::support::{Picture, Size};
use std::{cmp::Ordering, collections::HashMap};

/// How far the manual lets a function that isn't exact be from the true value, in units of the last place.
pub const ULPS: f64 = 8.0;

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub inputs: &'a [Picture],
    pub size: Size,
    pub mirrors: bool,
    pub frame: u64,
    pub properties: &'a [(usize, &'a str, f32)],
    /// −1, 0 or 1: which way to take whatever the manual leaves to the device.
    pub lean: f64,
}

/// `None` is `^exit^`.
type Item = Option<f32>;

struct Machine<'a> {
    setting: Setting<'a>,
    stages: &'a [Vec<f32>],
    output: &'a mut [f32],
    at: [i64; 2],
    stack: Vec<Item>,
    variables: HashMap<&'a str, Item>,
    arrays: HashMap<&'a str, Vec<Item>>,
}

pub fn interpret(text: &str, setting: Setting) -> Vec<f32> {
    let [width, height] = setting.size.map(i64::from);
    let mut stages = Vec::new();
    for stage in text.split("##") {
        let words = Vec::from_iter(stage.split_whitespace());
        let mut output = vec![0.0; (width * height) as usize];
        for at in (0..width * height).map(|index| [index % width, index / width]) {
            let (stack, variables, arrays) = Default::default();
            Machine { setting, stages: &stages, output: &mut output, at, stack, variables, arrays }
                .run(&words);
        }
        stages.push(output);
    }
    stages.pop().unwrap()
}

impl<'a> Machine<'a> {
    fn run(&mut self, words: &[&'a str]) {
        let mut counter = 0;
        while let Some(word) = words.get(counter) {
            counter += 1;
            if let Some(label) = word.strip_suffix('#') {
                if self.pop() > 0.0 {
                    counter =
                        words.iter().position(|it| it.strip_prefix('#') == Some(label)).unwrap();
                }
            } else if !word.starts_with('#') && !self.moves(word) {
                let value = self.value(word);
                let is_flushed = value.is_subnormal() && self.setting.lean < 0.0;
                self.stack.push(Some(if is_flushed { value * 0.0 } else { value }));
            }
        }
        assert_eq!(self.stack.len(), 1);
        self.write(self.stack[0], self.at);
    }

    fn write(&mut self, item: Item, [x, y]: [i64; 2]) {
        let [width, height] = self.setting.size.map(i64::from);
        if let Some(value) = item.filter(|_| (0..width).contains(&x) && (0..height).contains(&y)) {
            self.output[(y * width + x) as usize] = value;
        }
    }

    fn item(&mut self) -> Item {
        self.stack.pop().unwrap()
    }

    fn pop(&mut self) -> f32 {
        self.item().unwrap()
    }

    /// Deepest first.
    fn pop_many(&mut self, count: usize) -> Vec<f32> {
        self.stack.split_off(self.stack.len() - count).into_iter().map(Option::unwrap).collect()
    }

    /// Does the word if it is one that moves values about.
    fn moves(&mut self, word: &'a str) -> bool {
        let stem = word.trim_end_matches(|it: char| it.is_ascii_digit());
        let (count, len) = (word[stem.len()..].parse::<usize>().ok(), self.stack.len());
        match stem {
            "dup" => self.stack.push(self.stack[len - 1 - count.unwrap_or(0)]),
            "swap" => self.stack.swap(len - 1, len - 1 - count.unwrap_or(1)),
            "drop" => self.stack.truncate(len - count.unwrap_or(1)),
            "sort" => {
                let mut values = self.pop_many(count.unwrap());
                values.sort_by(|a, b| nan_last(*a, *b).then(a.total_cmp(b)));
                self.stack.extend(values.into_iter().rev().map(Some));
            }
            "argsort" | "argmin" | "argmax" => {
                let values = self.pop_many(count.unwrap());
                let key =
                    |index: usize| if stem == "argmax" { -values[index] } else { values[index] };
                let mut indices = Vec::from_iter(0..values.len());
                indices.sort_by(|&a, &b| nan_last(key(a), key(b)));
                indices.truncate(if stem == "argsort" { values.len() } else { 1 });
                self.stack.extend(indices.into_iter().rev().map(|index| Some(index as f32)));
            }
            "^exit^" => self.stack.push(None),
            "?" => {
                let (otherwise, then, condition) = (self.item(), self.item(), self.pop());
                self.stack.push(if condition > 0.0 { then } else { otherwise });
            }
            "@[]" => {
                let (y, x, item) = (self.pop(), self.pop(), self.item());
                self.write(item.filter(|_| !x.is_nan() && !y.is_nan()), [x as i64, y as i64]);
            }
            _ if let Some(name) = stem.strip_suffix("{}^") => {
                self.arrays.entry(name).or_insert(vec![Some(0.0); count.unwrap()]);
            }
            _ if let Some((name, action)) = word.split_once("{}") => {
                let index = (self.pop() as usize).min(self.arrays[name].len() - 1);
                match action {
                    "@" => self.stack.push(self.arrays[name][index]),
                    _ => self.arrays.get_mut(name).unwrap()[index] = self.stack.pop().unwrap(),
                }
            }
            _ if let Some(name) = word.strip_suffix('!') => {
                self.variables.insert(name, self.stack.pop().unwrap());
            }
            _ if let Some(name) = word.strip_suffix('@') => self.stack.push(self.variables[name]),
            _ => return false,
        }
        true
    }

    fn value(&mut self, word: &str) -> f32 {
        if let Some(count) = arity(word) {
            let (operands, lean) = (self.pop_many(count), self.setting.lean);
            // The sign of a NaN is the device's affair.
            if word == "copysign" && operands[1].is_nan() {
                return operands[0].copysign(lean as f32);
            }
            return exact(word, &operands).unwrap_or_else(|| {
                (inexact(word, &operands) * (1.0 + lean * (ULPS + 1.0) * f64::from(f32::EPSILON)))
                    as f32
            });
        }
        match word {
            "pi" => std::f32::consts::PI,
            "N" => self.setting.frame as f32,
            "X" => self.at[0] as f32,
            "Y" => self.at[1] as f32,
            "width" => self.setting.size[0] as f32,
            "height" => self.setting.size[1] as f32,
            _ if let Some(digits) = word.strip_prefix("0x") => {
                u64::from_str_radix(digits, 16).unwrap() as f32
            }
            _ if let (true, Ok(octal)) = (word.starts_with('0'), u64::from_str_radix(word, 8)) => {
                octal as f32
            }
            _ if let Ok(decimal) = word.parse() => decimal,
            _ if let Some((clip, name)) = word.split_once('.') => {
                let wanted = (input_number(clip), name.trim_end_matches('?'));
                let found = self.setting.properties.iter().find(|it| (it.0, it.1) == wanted);
                if name.ends_with('?') {
                    found.is_some().into()
                } else {
                    found.map_or(f32::NAN, |it| it.2)
                }
            }
            _ => self.pixel(word),
        }
    }

    fn pixel(&mut self, word: &str) -> f32 {
        let parts = Vec::from_iter(word.split(['[', ',', ']']));
        let (at, suffix) = match parts[1..] {
            [] => (self.at, ""),
            ["", suffix] => {
                let at = self.pop_many(2);
                let at = [0, 1].map(|axis| i64::from(at[axis].round_ties_even() as i32));
                (at, if suffix.is_empty() { ":c" } else { suffix })
            }
            _ => (
                [0, 1].map(|axis| self.at[axis] + parts[1 + axis].parse::<i64>().unwrap()),
                parts[3],
            ),
        };
        let (values, size) = match parts[0].strip_prefix("buf") {
            Some(stage) => (&self.stages[stage.parse::<usize>().unwrap()], self.setting.size),
            None => {
                let input = &self.setting.inputs[input_number(parts[0])];
                (&input.values, input.size)
            }
        };
        let mirrors = suffix == ":m" || suffix != ":c" && self.setting.mirrors;
        let [x, y] = [0, 1].map(|axis| {
            let side = i64::from(size[axis]);
            match at[axis].rem_euclid(2 * side) {
                _ if !mirrors => at[axis].clamp(0, side - 1),
                phase if phase < side => phase,
                phase => 2 * side - 1 - phase,
            }
        });
        values[(y * i64::from(size[0]) + x) as usize]
    }
}

fn input_number(name: &str) -> usize {
    match name.as_bytes() {
        [letter] => usize::from(letter - b'a' + 3) % 26,
        _ => name["src".len()..].parse().unwrap(),
    }
}

fn nan_last(a: f32, b: f32) -> Ordering {
    a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
}

/// The operators that take one, two and three operands.
pub const OPERATORS: [&str; 3] = [
    "not bitnot neg abs sgn sqrt floor ceil round trunc \
     exp exp2 log log2 log10 sin cos tan asin acos atan sinh cosh tanh",
    "+ - * / % min max copysign > < = >= <= and or xor bitand bitor bitxor pow ** atan2",
    "clip clamp fma",
];

fn arity(word: &str) -> Option<usize> {
    OPERATORS.iter().position(|names| names.split(' ').any(|it| it == word)).map(|index| index + 1)
}

/// The result, if every device must give the same.
pub fn exact(operator: &str, operands: &[f32]) -> Option<f32> {
    let whole = |value: f32| value.round_ties_even() as i32;
    let pick = |a: f32, b: f32, wanted| {
        if a.is_nan() || !b.is_nan() && b.total_cmp(&a) == wanted { b } else { a }
    };
    let (min, max) = (|a, b| pick(a, b, Ordering::Less), |a, b| pick(a, b, Ordering::Greater));
    Some(match (operator, operands) {
        ("not", &[a]) => (a <= 0.0 || a.is_nan()).into(),
        ("bitnot", &[a]) => !whole(a) as f32,
        ("neg", &[a]) => -a,
        ("abs", &[a]) => a.abs(),
        ("sgn", &[a]) => f32::from(a > 0.0) - f32::from(a < 0.0),
        ("sqrt", &[..=0.0]) => 0.0,
        ("sqrt", &[a]) => a.sqrt(),
        ("floor", &[a]) => a.floor(),
        ("ceil", &[a]) => a.ceil(),
        ("round", &[a]) => a.round(),
        ("trunc", &[a]) => a.trunc(),
        ("+", &[a, b]) => a + b,
        ("-", &[a, b]) => a - b,
        ("*", &[a, b]) => a * b,
        ("/", &[a, b]) => a / b,
        ("%", &[a, b]) => a % b,
        ("min", &[a, b]) => min(a, b),
        ("max", &[a, b]) => max(a, b),
        ("copysign", &[a, b]) => a.copysign(b),
        (">", &[a, b]) => (a > b).into(),
        ("<", &[a, b]) => (a < b).into(),
        ("=", &[a, b]) => (a == b).into(),
        (">=", &[a, b]) => (a >= b).into(),
        ("<=", &[a, b]) => (a <= b).into(),
        ("and", &[a, b]) => (a > 0.0 && b > 0.0).into(),
        ("or", &[a, b]) => (a > 0.0 || b > 0.0).into(),
        ("xor", &[a, b]) => ((a > 0.0) != (b > 0.0)).into(),
        ("bitand", &[a, b]) => (whole(a) & whole(b)) as f32,
        ("bitor", &[a, b]) => (whole(a) | whole(b)) as f32,
        ("bitxor", &[a, b]) => (whole(a) ^ whole(b)) as f32,
        ("clip" | "clamp", &[a, low, high]) => max(min(max(a, low), high), low),
        ("fma", &[a, b, c]) => a.mul_add(b, c),
        _ => return None,
    })
}

pub fn inexact(operator: &str, operands: &[f32]) -> f64 {
    let a = f64::from(operands[0]);
    match operator {
        "exp" => a.exp(),
        "exp2" => a.exp2(),
        "log" => a.ln(),
        "log2" => a.log2(),
        "log10" => a.log10(),
        "sin" => a.sin(),
        "cos" => a.cos(),
        "tan" => a.tan(),
        "asin" => a.asin(),
        "acos" => a.acos(),
        "atan" => a.atan(),
        "sinh" => a.sinh(),
        "cosh" => a.cosh(),
        "tanh" => a.tanh(),
        "pow" | "**" => a.powf(operands[1].into()),
        "atan2" => a.atan2(operands[1].into()),
        _ => panic!("{operator} is no function"),
    }
}
