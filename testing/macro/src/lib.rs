//! The `#[test]` attribute for a browser, where the standard harness can neither list nor report tests.

use proc_macro::TokenStream;

/// Exports the function from the WebAssembly module as `test <its path>`, for `heddle-web` to call.
/// It leaves out a test that is marked `#[ignore]`, since those need features that WebGPU lacks.
///
/// # Panics
/// If it is not on a function.
#[proc_macro_attribute]
pub fn test(_: TokenStream, mut function: TokenStream) -> TokenStream {
    let tokens = Vec::from_iter(function.clone().into_iter().map(|token| token.to_string()));
    if tokens.iter().any(|token| token.starts_with("[ignore")) {
        return TokenStream::new();
    }
    let name = tokens.iter().skip_while(|it| *it != "fn").nth(1).expect("a test is a function");
    let export = format!(
        r#"const _: () = {{
            #[unsafe(export_name = concat!("test ", module_path!(), "::{name}"))]
            extern "C" fn export() {{ ::heddle_testing::platform::run_test({name}) }}
        }};"#
    );
    function.extend(export.parse::<TokenStream>().expect("it is valid Rust"));
    function
}
