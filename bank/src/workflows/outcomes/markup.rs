//! Making plain text of the LaTeX and HTML that references come with.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The parser of BibTeX knows accents, but not these. The journals are as the Astrophysics Data System exports them.
const COMMANDS: &str = "alpha α,beta β,gamma γ,delta δ,epsilon ε,zeta ζ,eta η,theta θ,kappa κ,lambda λ,mu μ,nu ν,xi ξ,pi π,rho ρ,\
sigma σ,tau τ,phi φ,chi χ,psi ψ,omega ω,Gamma Γ,Delta Δ,Theta Θ,Lambda Λ,Xi Ξ,Pi Π,Sigma Σ,Phi Φ,Psi Ψ,Omega Ω,times ×,pm ±,sim ∼,sqrt √,\
aap Astronomy & Astrophysics,aj The Astronomical Journal,apj The Astrophysical Journal,apjl The Astrophysical Journal Letters,\
apjs The Astrophysical Journal Supplement Series,mnras Monthly Notices of the Royal Astronomical Society,nat Nature,\
prd Physical Review D,prl Physical Review Letters,jcap Journal of Cosmology and Astroparticle Physics";

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap_or_else(|cause| unreachable!("{cause}"))
}

static FORMULA: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\\$|\$([^$\n]*)\$|\$"));
static DOTLESS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(\\['`^"~=])\\([ij])\b[ ]?"#));
static STYLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\\(emph|text(it|bf|rm|sc|sf|tt|subscript|superscript)|math(rm|it|bf)|mbox|ensuremath|it|em|bf|rm|backslash)\b\s*|\\[()] ?|[{}]",
    )
});
static COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\([A-Za-z]+) ?"));
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)</?(i|b|u|em|strong|sub|sup|scp|tt|ovl|font|span|title|inline-formula|tex-math|(mml|jats):[a-z-]+)(\s[^<>]*)?/?>",
    )
});

/// Rewrites what the parser of BibTeX would refuse or garble, and keeps every line where it is. Formulas become text, and a
/// dollar sign by itself stays one.
pub(super) fn for_parser(bibtex: &str) -> String {
    let text = FORMULA.replace_all(bibtex, |found: &Captures<'_>| {
        found.get(1).map_or(r"\$", |own| own.as_str()).to_owned()
    });
    DOTLESS.replace_all(&text, "$1$2").into_owned()
}

/// Drops the LaTeX that the parser has left.
pub(super) fn without_latex(text: &str) -> String {
    let known = |found: &Captures<'_>| {
        let meant =
            COMMANDS.split(',').filter_map(|own| own.split_once(' ')).find(|(name, _)| *name == &found[1]);
        meant.map_or(&found[0][1..], |(_, text)| text).to_owned()
    };
    COMMAND.replace_all(&STYLE.replace_all(text, ""), known).replace('~', " ")
}

/// Publishers send italics, subscripts and formulas as markup, which is dropped. A sign for "less than" stays.
pub fn without_html(text: &str) -> String {
    html_escape::decode_html_entities(&TAG.replace_all(text, "")).into_owned()
}
