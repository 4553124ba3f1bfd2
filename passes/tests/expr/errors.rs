//! Mistakes, limits, and text that is no expression at all.

use crate::generator;
use crate::support::*;
use ExpressionErrorKind::{Format, *};

fn plane(format: (Sample, u32)) -> Plane {
    Plane::buffer(Entity::PLACEHOLDER, format.0, [5, 3]).bits(format.1)
}

/// With two inputs.
fn build(text: &str) -> Result<Expr, ExpressionError> {
    Expr::new(&text.parse()?, [plane(U8); 2], plane(U8))
}

/// The token at fault is between « and ».
#[track_caller]
fn assert_refused(kind: ExpressionErrorKind, cases: &[&str]) {
    for marked in cases {
        let error = build(&marked.replace(['«', '»'], "")).map(drop).expect_err(marked);
        let span = marked.find('«').unwrap()..marked.find('»').unwrap() - '«'.len_utf8();
        assert_eq!((error.kind(), error.span()), (kind, Some(span)), "{error}");
    }
}

#[test]
fn each_mistake_points_at_its_token() {
    assert_refused(
        UnknownToken,
        &[
            "x «foo» +",
            "«x[1]»",
            "«x[1.5,0]»",
            "«x[1,0]:q»",
            "«x[9999999999,0]»",
            "«x.»",
            "x «!»",
            "«#» x",
            "«1e»",
            "«0x»",
            "x «sort»",
            "x «argmin0»",
            "«a{}^0» x",
            "x ## «buf0.Name»",
            "x y «!=»",
            "1 é! «é»",
        ],
    );
    assert_refused(
        StackUnderflow,
        &[
            "x «+»",
            "«dup»",
            "x «swap»",
            "x y «dup2»",
            "x «sort2»",
            "x «x[]»",
            "x y «@[]»",
            "«l#» #l x",
            "x «drop99999999999999999999999»",
            "x «v!»",
            "x ## «neg»",
            "x «##»",
            "«##» x",
            "x «##» ## x",
        ],
    );
    assert_refused(ValuesLeftOver, &["x «y»", "x «y» ## buf0"]);
    assert_refused(UnevenStack, &["x l# 1 «#l» 2", "«#l» 1 x l#"]);
    assert_refused(UndefinedLabel, &["x «l#» x", "#l x ## x «l#» x"]);
    assert_refused(DuplicateLabel, &["#l x «#l»"]);
    assert_refused(
        Unset,
        &[
            "«v@»",
            "«v@» 1 v!",
            "x l# 1 v! #l «v@»",
            "0 l# 1 v! #l «v@»",
            "#l «v@» v! x l# x",
            "x v! x ## «v@»",
            "0 «a{}@»",
            "x l# a{}^2 #l 1 0 «a{}!» x",
            "1 a! 0 «a{}@»",
        ],
    );
    assert_refused(DuplicateArray, &["a{}^2 «a{}^2» x"]);
    assert_refused(MissingInput, &["x «z» +", "«src2[1,0]»", "«a.Name»", "«z.Name?»", "«w» ## x"]);
    assert_refused(MissingStage, &["«buf0»", "x ## «buf1[1,0]» ## x"]);
}

#[test]
fn an_error_shows_its_place() {
    let error = build("x y +\n1 é! é@ «oops» *").unwrap_err().to_string();
    assert_eq!(
        error,
        "`«oops»` at line 2, column 9 is an unknown token\n  1 é! é@ «oops» *\n          ^^^^^^"
    );
    let long = format!("{} \u{1b}{}", "x ".repeat(500), "?".repeat(500));
    let error = build(&long).unwrap_err().to_string();
    assert!(
        error.len() < 300 && error.contains("column 1002") && !error.contains('\u{1b}'),
        "{error}"
    );
}

#[test]
fn limits_are_reached_and_then_refused() {
    let labels = |count| String::from_iter((0..count).map(|label| format!("#l{label} "))) + "x";
    type Text<'a> = &'a dyn Fn(usize) -> String;
    let cases: [(Text, usize, &str); _] = [
        (&|count| format!("x{}", " ".repeat(count - 1)), 1 << 20, "bytes"),
        (&|count| format!("x{}", " neg".repeat(count - 1)), 16_384, "tokens"),
        (&|count| format!("{}drop{}", "x ".repeat(count), count - 1), 1024, "on the stack"),
        (&|count| vec!["x"; count].join(" ## "), 32, "stages"),
        (&labels, 1024, "labels and jumps"),
        (&|count| format!("x{}", " x.P +".repeat(count)), 1000, "properties"),
        (&|count| format!("a{{}}^1 b{{}}^{} x", count - 1), 4096, "array elements"),
        (&|count| format!("x{}", " sort1".repeat(count)), 2048, "sorted"),
    ];
    for (text, limit, what) in cases {
        assert_eq!(build(&text(limit)).unwrap().shaders().len(), 1);
        let error = build(&text(limit + 1)).unwrap_err();
        let message = error.to_string();
        assert!(
            error.kind() == Limit && message.contains(&limit.to_string()) && message.contains(what),
            "{error}"
        );
    }
    assert_refused(Limit, &["«1e50»", "«a{}^99999999999999999999999» x"]);
}

#[test]
fn planes_are_checked() {
    let kind = |text, inputs: &[Plane], dst| {
        Expr::new(&parse(text), inputs.to_vec(), dst).unwrap_err().kind()
    };
    let texture = |format| Plane::texture(Entity::PLACEHOLDER, format);
    assert_eq!(kind("", &[plane(U10)], plane(U16)), Format);
    assert_eq!(kind("", &[], plane(U8)), MissingInput);
    assert_eq!(kind("1", &[], plane(U8).bits(7)), Format);
    assert_eq!(kind("1", &[plane(U16).bits(17)], plane(U8)), Format);
    assert_eq!(kind("1", &[], texture(wgpu::TextureFormat::Rgba8Snorm)), Format);
    assert_eq!(kind("1", &[], Plane::buffer(Entity::PLACEHOLDER, Sample::U8, [1 << 16; 2])), Limit);
    for expressions in [&[][..], &[parse("1"), parse("2")]] {
        assert_eq!(Expr::per_channel(expressions, [], plane(U8)).unwrap_err().kind(), Format);
    }
}

#[test]
fn names_never_reach_a_shader() {
    let named = |name: &str| {
        let text = format!(
            "t{name}{{}}^2 x {name}! #{name} {name}@ 0 t{name}{{}}! x.{name} {name}# x.{name}?"
        );
        String::from_iter(build(&text).unwrap().shaders())
    };
    for name in ["main", "*/", "//", "a;}fn", "package::x", "@if(A)", "名前", "\0"] {
        assert_eq!(named(name), named("plain"), "{name}");
    }
}

/// Damages right expressions. Each is then refused at a token, or becomes valid WGSL.
#[test]
fn the_parser_takes_anything() {
    use wgpu::naga::{front::wgsl, valid};
    let scraps = Vec::from_iter(
        "# ## @ ! {} {}^ [ ] , : . ? - 0x e p 0 9 99999999999999999999 é \u{2003} \0 \n src buf dup swap drop \
         sort argmin ^exit^ @[] #top1 top1# #skip skip# 1 u@ nan inf 1e-45"
            .split(' '),
    );
    let (rng, mut accepted) = (&mut fastrand::Rng::with_seed(3), 0);
    for _ in 0..1500 {
        let mut words = Vec::from_iter(generator::expression(rng).split(' ').map(str::to_owned));
        for _ in 0..rng.u8(1..4) {
            let (at, other, scrap) =
                (rng.usize(..words.len()), rng.usize(..words.len()), *rng.choice(&scraps).unwrap());
            let cut = words[at].floor_char_boundary(rng.usize(..8));
            match rng.u8(..5) {
                0 => words.swap(at, other),
                1 => words[at].truncate(cut),
                2 => words[at].insert_str(cut, scrap),
                3 => words.insert(at, scrap.to_owned()),
                _ => words[at] = scrap.to_owned(),
            }
        }
        let text = words.join(" ");
        match text.parse().and_then(|it| Expr::new(&it, [plane(U8); 4], plane(U10))) {
            Err(error) => {
                let token = &text[error.span().unwrap()];
                assert!(
                    !token.is_empty() && !token.contains(char::is_whitespace),
                    "{text}: {error}"
                );
            }
            Ok(expr) => {
                accepted += 1;
                for shader in expr.shaders() {
                    let module =
                        wgsl::parse_str(shader).unwrap_or_else(|error| panic!("{text}: {error}"));
                    let mut validator =
                        valid::Validator::new(valid::ValidationFlags::all(), Default::default());
                    validator.validate(&module).unwrap_or_else(|error| panic!("{text}: {error:?}"));
                }
            }
        }
    }
    assert!((50..1000).contains(&accepted), "{accepted} were accepted");
}
