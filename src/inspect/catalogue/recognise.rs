//! Which product a program is, by its name, path or plugin.

use std::path::Path;

use super::Use;
use super::table::{PRODUCTS, Product};
use crate::syntax::glob;

pub(super) fn product(used: Use) -> Option<&'static Product> {
    let name = name(used);
    let path = used
        .program
        .path
        .as_deref()
        .map(|path| used.launch.machine.os().with_slashes(&path.to_string_lossy()));
    let plugin = used.hook.plugin.as_deref().and_then(|plugin| plugin.split('@').next());
    let is_registered = |file: &String| used.hook.origin.path().ends_with(file);
    PRODUCTS.iter().find(|product| {
        product.programs.iter().any(|program| program == name)
            || product.registered_in.get(name).is_some_and(is_registered)
            || product.plugins.iter().any(|known| Some(known.as_str()) == plugin)
            || path.as_ref().is_some_and(|path| product.paths.iter().any(|known| glob::matches(known, path)))
    })
}

pub(super) fn name(used: Use<'_>) -> &str {
    used.program.name.trim_end_matches(".exe").trim_end_matches(".cmd")
}

/// Whether the program is one of the repository's own files, and not a package that was installed there.
pub(super) fn is_project_file(used: Use, product: &Product) -> bool {
    let (machine, project) = (used.launch.machine, used.launch.project);
    let Some(path) = &used.program.path else { return false };
    let real = machine.real(path).unwrap_or_else(|| path.clone());
    // A home folder holds everything that its owner installs, even when it is a repository too.
    let roots = machine.checkout(project).map(|git| git.root).into_iter().chain([project.to_owned()]);
    let mut roots = roots.filter(|root| !machine.home().starts_with(root));
    roots.any(|root| path.starts_with(&root) || real.starts_with(&root))
        && !is_in_package(used, product, &real)
}

fn is_in_package(used: Use, product: &Product, real: &Path) -> bool {
    let is_package = |folder: &&Path| folder.parent().is_some_and(|parent| parent.ends_with("node_modules"));
    let manifest = real
        .ancestors()
        .find(is_package)
        .and_then(|folder| used.launch.machine.peek(&folder.join("package.json")));
    let manifest = manifest.and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
    manifest
        .is_some_and(|manifest| product.programs.first().is_some_and(|package| manifest["name"] == **package))
}
