//! The syntax of `_NT_SYMBOL_PATH`.

use std::path::PathBuf;

use url::Url;

use crate::options::SymbolObserver;

/// A place that a symbol path names.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub enum Location {
    Folder(PathBuf),
    Server(Url),
}

/// One place to look.
#[derive(Debug, PartialEq)]
pub struct SearchStep {
    pub location: Location,
    /// The stores that get a copy of what is found here, from the left.
    pub caches: Vec<PathBuf>,
}

/// The places that a symbol path names, in the order of search. None of them is read or asked for anything.
pub fn locations(symbol_path: &str, observer: &dyn SymbolObserver) -> Vec<Location> {
    parse(symbol_path, None, observer).into_iter().map(|step| step.location).collect()
}

/// The steps in the order of search.
pub fn parse(text: &str, default_store: Option<&PathBuf>, observer: &dyn SymbolObserver) -> Vec<SearchStep> {
    let warn = |flaw: String| observer.warned(&format!("symbol path: {flaw}"));
    let (mut steps, mut lasting_caches) = (Vec::new(), Vec::new());
    for entry in text.split(';') {
        let items: Vec<&str> = entry.split('*').map(|item| item.trim_matches([' ', '\t', '\r', '\n', '"'])).collect();
        let keyword = items.get(1).map(|_| items[0].to_ascii_lowercase());
        let items = match keyword.as_deref() {
            None if items[0].is_empty() => continue,
            Some("srv" | "cache") => &items[1..],
            Some("symsrv") => &items[2..],
            _ => &items[..],
        };
        let (is_cache, mut caches) = (keyword.as_deref() == Some("cache"), lasting_caches.clone());
        for (index, &item) in items.iter().enumerate() {
            let is_written = is_cache || index + 1 < items.len();
            if item.contains("://") {
                match Url::parse(item).ok().filter(|url| ["http", "https"].contains(&url.scheme())) {
                    Some(server) => {
                        if let Some(default) = default_store.filter(|_| caches.is_empty()) {
                            steps.push(SearchStep { location: Location::Folder(default.clone()), caches: Vec::new() });
                            caches.push(default.clone());
                        }
                        steps.push(SearchStep { location: Location::Server(server), caches: caches.clone() });
                    }
                    None => warn(format!("{} is not an http or https URL", item.rsplit('@').next().unwrap_or(item))),
                }
                continue;
            }
            let folder = match (local_path(item), default_store) {
                _ if item.is_empty() => default_store.cloned(),
                (None, Some(default)) if is_written => {
                    observer.noted(&format!(
                        "symbol path: {item} is a Windows path; {} stands in for it",
                        default.display()
                    ));
                    Some(default.clone())
                }
                (folder, _) if is_written || folder.as_ref().is_some_and(|folder| folder.is_dir()) => folder,
                _ => {
                    warn(format!("{item} is not a folder"));
                    None
                }
            };
            let Some(folder) = folder else { continue };
            steps.push(SearchStep { location: Location::Folder(folder.clone()), caches: caches.clone() });
            lasting_caches.extend(is_cache.then(|| folder.clone()));
            caches.push(folder);
        }
    }
    steps
}

/// `None` for a drive or a share on a system that has neither.
pub fn local_path(text: &str) -> Option<PathBuf> {
    if cfg!(windows) || std::path::Path::new(text).exists() {
        return Some(text.into());
    }
    let has_drive = matches!(text.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    (!has_drive && !text.starts_with(r"\\")).then(|| text.replace('\\', "/").into())
}

#[cfg(test)]
mod tests {
    use super::{Location, parse};

    fn described(text: &str) -> Vec<String> {
        let describe = |step: super::SearchStep| match step.location {
            Location::Folder(path) => format!("{} {:?}", path.display(), step.caches),
            Location::Server(url) => format!("{url} {:?}", step.caches),
        };
        parse(text, Some(&"home".into()), &()).into_iter().map(describe).collect()
    }

    #[test]
    fn each_stop_is_cached_by_the_stores_on_its_left() {
        let chain = described(r#" CACHE*c ;; "SymSrv*symsrv.dll*a*b*http://127.0.0.1/s" ; src"#);
        assert_eq!(
            chain,
            ["c []", r#"a ["c"]"#, r#"b ["c", "a"]"#, r#"http://127.0.0.1/s ["c", "a", "b"]"#, r#"src ["c"]"#]
        );
    }

    #[test]
    fn an_empty_item_or_a_lone_url_means_the_default_store() {
        for text in ["srv*http://127.0.0.1", "srv**http://127.0.0.1", "http://127.0.0.1"] {
            assert_eq!(described(text), ["home []", r#"http://127.0.0.1/ ["home"]"#]);
        }
        assert_eq!(described("srv*"), ["home []"]);
    }
}
