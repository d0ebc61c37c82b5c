//! The layers of `bank` and `app`, read from their source: each uses only those before it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use syn::visit::Visit;
use walkdir::WalkDir;

const BANK: [&str; 7] = ["store", "tables", "directory", "books", "workflows", "reports", "upkeep"];
const APP: [&str; 7] = ["routes", "portal", "ui", "listings", "emails", "actions", "pages"];

struct Source {
    file: PathBuf,
    /// The names of its module, from the layer down.
    module: Vec<String>,
    text: String,
    syntax: syn::File,
}

fn sources(name: &str) -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(name).join("src");
    let files = WalkDir::new(&root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let source = |path: PathBuf| {
        let file = path.strip_prefix(&root).unwrap().to_owned();
        let parts = file.with_extension("");
        let parts = parts.iter().map(|part| part.to_str().unwrap().to_owned());
        let module = parts.filter(|part| part != "mod" && part != "lib").collect();
        let text = std::fs::read_to_string(path).unwrap();
        Source { file, module, syntax: syn::parse_file(&text).unwrap(), text }
    };
    files.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).map(source).collect()
}

/// Every path that a file writes, and the names that its imports give to paths.
#[derive(Default)]
struct Paths {
    all: Vec<Vec<String>>,
    imported: BTreeMap<String, Vec<String>>,
}

impl Paths {
    fn import(&mut self, mut path: Vec<String>, tree: &syn::UseTree) {
        let (last, name) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(path, &step.tree);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|each| self.import(path.clone(), each));
            }
            syn::UseTree::Glob(_) => return self.all.push(path),
            syn::UseTree::Name(own) => (own.ident.to_string(), None),
            syn::UseTree::Rename(own) => (own.ident.to_string(), Some(own.rename.to_string())),
        };
        path.extend((last != "self").then_some(last));
        self.imported.insert(name.unwrap_or(path.last().unwrap().clone()), path.clone());
        self.all.push(path);
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(Vec::new(), &item.tree);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.all.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    /// A macro's arguments are not parsed, so paths are picked out of their text.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let text = call.tokens.to_string().replace(" :: ", "::");
        let words = text.split(|each: char| !each.is_alphanumeric() && !"_:".contains(each));
        self.all.extend(words.map(|word| word.split("::").map(str::to_owned).collect()));
    }
}

impl Source {
    /// The paths that it uses within its crate, each from the crate's root.
    fn uses(&self) -> BTreeSet<Vec<String>> {
        let mut paths = Paths::default();
        paths.visit_file(&self.syntax);
        let from_root = |path: &Vec<String>| {
            let import = paths.imported.get(&path[0]).filter(|_| path.len() > 1);
            let path = import.map_or(path.clone(), |start| [start, &path[1..]].concat());
            let ups = path.iter().take_while(|step| *step == "super").count();
            match path[0].as_str() {
                "crate" => Some(path[1..].to_vec()),
                "super" => Some([&self.module[..self.module.len() - ups], &path[ups..]].concat()),
                _ => None,
            }
        };
        paths.all.iter().filter_map(from_root).filter(|path| !path.is_empty()).collect()
    }
}

/// Each use of a later layer, and each file that is in no layer.
fn breaches(sources: &[Source], layers: &[&str]) -> Vec<String> {
    let rank = |path: &[String]| layers.iter().position(|layer| *layer == path[0]);
    let root = sources.iter().find(|source| source.module.is_empty());
    let mut at_root = Paths::default();
    root.inspect(|root| at_root.visit_file(&root.syntax));
    let mut found = Vec::new();
    for source in sources.iter().filter(|source| !source.module.is_empty()) {
        let Some(own) = rank(&source.module) else {
            found.push(format!("{} is in no layer", source.file.display()));
            continue;
        };
        // What the root exports counts as being in the layer that it comes from.
        let is_later = |path: &Vec<String>| rank(at_root.imported.get(&path[0]).unwrap_or(path)) > Some(own);
        let later = source.uses().into_iter().filter(is_later);
        found.extend(later.map(|path| format!("{} uses {}", source.file.display(), path.join("::"))));
    }
    found
}

#[test]
fn each_layer_uses_only_those_before_it() {
    assert_eq!(breaches(&sources("bank"), &BANK), [""; 0]);
    assert_eq!(breaches(&sources("app"), &APP), [""; 0]);
}

#[test]
fn a_later_layer_is_noticed_however_it_is_named() {
    for (code, path) in [
        ("use crate::{Read, reports::{self, usage}};", "reports::usage"),
        ("fn f() { crate::reports::usage::report(); }", "reports::usage::report"),
        ("fn f() { format!(\"{}\", crate::reports::TITLE); }", "reports::TITLE"),
        ("use super::super::upkeep::merge as join;", "upkeep::merge"),
    ] {
        let module = vec!["books".into(), "ledger".into()];
        let source = Source {
            file: "books/ledger.rs".into(),
            module,
            text: code.into(),
            syntax: syn::parse_file(code).unwrap(),
        };
        assert!(breaches(&[source], &BANK).contains(&format!("books/ledger.rs uses {path}")), "{code}");
    }
}

#[test]
fn the_modules_within_a_layer_of_the_bank_form_no_cycle() {
    // The store is one whole: a transaction runs queries, and a query needs a transaction.
    let mut uses: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for source in
        sources("bank").iter().filter(|source| source.module.len() > 1 && source.module[0] != "store")
    {
        let own = source.module[..2].join("::");
        let others = source.uses().into_iter().filter(|path| path.len() > 1).map(|path| path[..2].join("::"));
        uses.entry(own.clone()).or_default().extend(others.filter(|other| *other != own));
    }
    assert!(uses["books::runs"].contains("books::ledger"));
    while let Some(leaf) = uses.iter().find(|(_, used)| used.iter().all(|other| !uses.contains_key(other))) {
        uses.remove(&leaf.0.clone());
    }
    assert_eq!(Vec::from_iter(uses.keys()), [""; 0], "these are in a cycle, or use one");
}

#[test]
fn reports_cannot_write() {
    let reports: Vec<Source> =
        sources("bank").into_iter().filter(|source| source.file.starts_with("reports")).collect();
    assert!(reports.len() > 20);
    for source in reports {
        let writer =
            source.uses().into_iter().flatten().find(|name| ["Write", "Bank"].contains(&name.as_str()));
        let statement = ["INSERT ", "UPDATE ", "DELETE "].into_iter().find(|verb| source.text.contains(verb));
        assert_eq!((writer, statement), (None, None), "{}", source.file.display());
    }
}

#[test]
fn every_async_function_that_the_bank_exports_is_compiled_once() {
    struct Unboxed(Vec<String>);

    impl Unboxed {
        fn check(
            &mut self,
            attributes: &[syn::Attribute],
            visibility: &syn::Visibility,
            signature: &syn::Signature,
        ) {
            let is_exported =
                matches!(visibility, syn::Visibility::Public(_)) && signature.asyncness.is_some();
            if is_exported && !attributes.iter().any(|attribute| attribute.path().is_ident("use_case")) {
                self.0.push(signature.ident.to_string());
            }
        }
    }

    impl Visit<'_> for Unboxed {
        fn visit_item_fn(&mut self, own: &syn::ItemFn) {
            self.check(&own.attrs, &own.vis, &own.sig);
        }

        fn visit_impl_item_fn(&mut self, own: &syn::ImplItemFn) {
            self.check(&own.attrs, &own.vis, &own.sig);
        }
    }

    let mut unboxed = Unboxed(Vec::new());
    sources("bank").iter().for_each(|source| unboxed.visit_file(&source.syntax));
    assert_eq!(unboxed.0, [""; 0], "mark these #[use_case]");
}
