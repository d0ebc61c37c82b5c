//! Extracts plotly.js from the `plotly` crate, which only offers it inside HTML.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let elements = plotly::Plot::offline_js_sources();
    let script =
        plotly_script(&elements).ok_or("the plotly crate's script elements do not begin with plotly.js")?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("plotly.js"), script)?)
}

/// The crate gives two script elements: plotly.js, and then MathJax, which Bursar does not use.
fn plotly_script(elements: &str) -> Option<&str> {
    let (_, rest) = elements.split_once('>')?;
    let (script, _) = rest.split_once("</script>\n")?;
    script.lines().take(5).any(|line| line.contains("plotly.js v")).then_some(script)
}
