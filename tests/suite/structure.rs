//! The rules of docs/architecture.md that the compiler does not enforce.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};

/// The top-level modules. Each may import only from those before it.
const LAYERS: [&str; 20] = [
    "error",
    "math",
    "runtime",
    "geometry",
    "raster",
    "options",
    "analysis",
    "backend",
    "style",
    "look",
    "render",
    "decode",
    "encode",
    "video",
    "output",
    "look_file",
    "hatcher",
    "batch",
    "compare",
    "cli",
];

/// The segments of a Rust path, or of a module's path from the crate root.
type Segments = Vec<String>;

/// One source file, without its unit tests.
#[derive(Default)]
struct SourceFile {
    /// The path of each name that a `use` declares. A re-export is not a dependency unless the code also uses it.
    imports: BTreeMap<String, Segments>,
    /// The paths in the code outside `use` declarations.
    paths: BTreeSet<Segments>,
}

impl SourceFile {
    fn parse(text: &str) -> Self {
        let mut file = Self::default();
        file.add_tokens(text.split("#[cfg(test)]\nmod tests {").next().unwrap().parse().unwrap());
        file
    }

    fn add_tokens(&mut self, tokens: TokenStream) {
        let mut tokens = tokens.into_iter();
        let mut path = Segments::new();
        // The punctuation since the last identifier.
        let mut separator = String::new();
        while let Some(token) = tokens.next() {
            match token {
                TokenTree::Punct(punct) => separator.push(punct.as_char()),
                TokenTree::Ident(name) if name == "use" && separator != "+" => {
                    self.add_import(
                        &[],
                        &tokens
                            .by_ref()
                            .take_while(|token| token.to_string() != ";")
                            .collect::<Vec<_>>(),
                    );
                }
                TokenTree::Ident(name) => {
                    if separator != "::" {
                        self.paths.insert(std::mem::take(&mut path));
                    }
                    // A field or a method is not a path.
                    if separator != "." {
                        path.push(name.to_string());
                    }
                    separator.clear();
                }
                TokenTree::Group(group) => {
                    self.add_tokens(group.stream());
                    separator.clear();
                }
                TokenTree::Literal(_) => separator.clear(),
            }
        }
        self.paths.insert(path);
    }

    /// Adds the names that the use tree `tokens` declares under `prefix`.
    fn add_import(&mut self, prefix: &[String], tokens: &[TokenTree]) {
        let mut path = prefix.to_vec();
        for token in tokens {
            match token {
                TokenTree::Ident(name) if name == "as" => {
                    self.imports.insert(tokens[tokens.len() - 1].to_string(), path);
                    return;
                }
                TokenTree::Ident(name) if name != "self" => path.push(name.to_string()),
                TokenTree::Group(group) => {
                    let elements: Vec<_> = group.stream().into_iter().collect();
                    for element in elements
                        .split(|token| token.to_string() == ",")
                        .filter(|element| !element.is_empty())
                    {
                        self.add_import(&path, element);
                    }
                    return;
                }
                _ => {}
            }
        }
        self.imports.extend(path.last().cloned().map(|name| (name, path)));
    }
}

/// The source files, by their module paths. The command's are under `cli`.
struct Sources(BTreeMap<Segments, SourceFile>);

impl Sources {
    fn from_texts<'a>(texts: impl IntoIterator<Item = (&'a Path, &'a str)>) -> Self {
        let parse_file = |(path, text): (&Path, &str)| {
            let segments = path
                .with_extension("")
                .iter()
                .map(|name| name.to_string_lossy().into_owned())
                .collect::<Vec<_>>();
            let module = segments
                .into_iter()
                .filter(|name| !["mod", "lib", "main"].contains(&name.as_str()));
            (module.collect(), SourceFile::parse(text))
        };
        Self(texts.into_iter().map(parse_file).collect())
    }

    fn read_project() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let paths =
            walkdir::WalkDir::new(&root).into_iter().flatten().map(walkdir::DirEntry::into_path);
        let texts: Vec<_> = paths
            .filter(|path| {
                path.extension().is_some_and(|extension| extension == "rs")
                    && !path.ends_with("tests.rs")
            })
            .map(|path| {
                (
                    path.strip_prefix(&root).unwrap().to_owned(),
                    std::fs::read_to_string(&path).unwrap(),
                )
            })
            .collect();
        Self::from_texts(texts.iter().map(|(path, text)| (path.as_path(), text.as_str())))
    }

    /// Returns the module that defines what `path` names in `module`, following re-exports. `None` for a local name,
    /// a module, or another crate.
    fn resolve(&self, module: &[String], path: &[String]) -> Option<Segments> {
        let mut module = module.to_vec();
        for (index, segment) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(segment)].concat();
            let import =
                self.0[&module].imports.get(segment).filter(|import| import[0] != *segment);
            match segment.as_str() {
                "crate" => module.truncate(usize::from(module[0] == "cli")),
                "super" => _ = module.pop(),
                _ if self.0.contains_key(&child) && index + 1 < path.len() => module = child,
                _ if let Some(import) = import => {
                    return self.resolve(&module, &[import, &path[index + 1..]].concat());
                }
                _ => return (index > 0 && !self.0.contains_key(&child)).then_some(module),
            }
        }
        None
    }

    /// Returns, for each file, the other files whose items it uses.
    fn build_dependency_graph(&self) -> BTreeMap<Segments, BTreeSet<Segments>> {
        let list_dependencies = |(module, file): (&Segments, &SourceFile)| {
            // A trait is used without its name, so a file with no children depends on all that it imports.
            let is_leaf =
                !self.0.keys().any(|other| other.len() > module.len() && other.starts_with(module));
            let paths = file.paths.iter().chain(file.imports.values().filter(|_| is_leaf));
            let dependencies = paths.filter_map(|path| self.resolve(module, path));
            (module.clone(), dependencies.filter(|dependency| dependency != module).collect())
        };
        self.0.iter().map(list_dependencies).collect()
    }

    /// Returns the files that are in an import cycle, or between two.
    fn find_cyclic_files(&self) -> Vec<String> {
        let mut graph = self.build_dependency_graph();
        loop {
            let previous = graph.clone();
            graph.retain(|module, dependencies| {
                dependencies.iter().any(|dependency| previous.contains_key(dependency))
                    && previous.values().any(|dependencies| dependencies.contains(module))
            });
            if graph.len() == previous.len() {
                return graph.keys().map(|module| module.join("::")).collect();
            }
        }
    }
}

#[test]
fn cycle_through_a_reexport_and_an_inline_path_is_detected() {
    let texts = [
        ("lib.rs", "mod a; mod b;"),
        ("a/mod.rs", "mod inner; mod user; pub use inner::{Item as Renamed};"),
        ("a/inner.rs", "pub struct Item; fn call() { crate::b::run(); }"),
        ("a/user.rs", "use super::Renamed;"),
        ("b.rs", "use crate::a::{self}; pub fn run() { a::Renamed; }"),
    ];
    let sources = Sources::from_texts(texts.map(|(path, text)| (Path::new(path), text)));
    assert_eq!(sources.find_cyclic_files(), ["a::inner", "b"]);
}

#[test]
fn files_have_no_import_cycle() {
    assert_eq!(Sources::read_project().find_cyclic_files(), [""; 0]);
}

#[test]
fn modules_import_only_from_lower_layers() {
    let get_layer = |module: &Segments| {
        LAYERS
            .iter()
            .position(|layer| module.first().is_some_and(|name| name == layer))
            .unwrap_or_else(|| panic!("{module:?} is in no layer"))
    };
    for (module, dependencies) in Sources::read_project().build_dependency_graph() {
        for dependency in dependencies.iter().filter(|_| !module.is_empty()) {
            assert!(
                get_layer(dependency) <= get_layer(&module),
                "{module:?} imports {dependency:?}"
            );
        }
    }
}

#[test]
fn only_the_registry_imports_a_style() {
    let sources = Sources::read_project();
    let is_in_style =
        |module: &Segments, name: &str| module.starts_with(&["style".into(), name.into()]);
    for (module, dependencies) in sources.build_dependency_graph() {
        for name in crosshatch::Style::list_defaults().iter().map(crosshatch::Style::name) {
            let imports_style = dependencies.iter().any(|dependency| is_in_style(dependency, name));
            assert!(
                !imports_style || module == ["style"] || is_in_style(&module, name),
                "{module:?} imports {name}"
            );
        }
    }
}
