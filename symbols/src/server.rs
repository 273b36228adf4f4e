//! Downloads from symbol servers.

use std::error::Error as _;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;
use std::{env, thread};

use foldhash::HashMap;
use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, RETRY_AFTER};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use crate::container::LARGEST_PDB;
use crate::lock;
use crate::options::SymbolObserver;
use crate::store::{StoreKey, write_atomically};

const ATTEMPTS: u32 = 3;
const LONGEST_PAUSE_S: u64 = 10;
/// For a connection, for an answer, and for each piece of it.
const DEFAULT_TIMEOUT_S: u64 = 30;
/// A server that fails for so many PDBs in a row is left alone for the rest of the batch.
const FAILURES_TO_GIVE_UP: u32 = 3;
const MISS_LASTS: Duration = Duration::from_secs(3600);
/// Some servers answer only what calls itself Microsoft's client.
const AGENT: &str = concat!("Microsoft-Symbol-Server/10.0.0.0 xparq/", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// Worth another try, after so many seconds if the server says.
    #[error("{0}")]
    Passing(String, Option<u64>),
    #[error("it answers {0}")]
    Refused(StatusCode),
    #[error("{0}")]
    Lasting(String),
}

#[derive(Default)]
pub struct Servers {
    client: OnceLock<Result<Client, Failure>>,
    /// Failures in a row, and the last one.
    failures: Mutex<HashMap<Url, (u32, Failure)>>,
}

impl Servers {
    /// One of a PDB's files, in a nameless temporary one. `None` if the server does not have it.
    pub fn download(
        &self,
        server: &Url,
        pdb: &StoreKey,
        file: &str,
        temp_dir: &Path,
        observer: &dyn SymbolObserver,
    ) -> Result<Option<File>, Failure> {
        if let Some((FAILURES_TO_GIVE_UP.., last)) = lock(&self.failures).get(server) {
            return Err(last.clone());
        }
        let client = self
            .client
            .get_or_init(|| new_client(observer).map_err(|cause| Failure::Lasting(describe(cause))))
            .clone()?;
        let mut url = server.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend([pdb.name, &pdb.key, file]);
        }
        let mut attempt = 1;
        let cause = loop {
            match request(&client, &url)
                .and_then(|found| found.map(|body| save(body, file, temp_dir, observer)).transpose())
            {
                Ok(found) => {
                    lock(&self.failures).remove(server);
                    return Ok(found);
                }
                // It will not let us in for any other file either.
                Err(cause @ Failure::Refused(StatusCode::UNAUTHORIZED)) => break cause,
                Err(cause @ (Failure::Refused(_) | Failure::Lasting(_))) => return Err(cause),
                Err(cause) if attempt == ATTEMPTS => break cause,
                Err(Failure::Passing(_, asked_s)) => {
                    thread::sleep(asked_s.map_or(Duration::from_millis(250) * attempt * attempt, |s| {
                        Duration::from_secs(s.min(LONGEST_PAUSE_S))
                    }))
                }
            }
            attempt += 1;
        };
        let mut failures = lock(&self.failures);
        let in_a_row = failures.get(server).map_or(0, |earlier| earlier.0) + 1;
        failures.insert(server.clone(), (in_a_row, cause.clone()));
        Err(cause)
    }
}

fn new_client(observer: &dyn SymbolObserver) -> reqwest::Result<Client> {
    let asked = env::var("XPARQ_SYMBOL_TIMEOUT").ok().filter(|text| !text.is_empty());
    let seconds = asked.map_or(DEFAULT_TIMEOUT_S, |text| {
        text.trim().parse().unwrap_or_else(|_| {
            observer.warned(&format!("XPARQ_SYMBOL_TIMEOUT={text} is no whole number, so {DEFAULT_TIMEOUT_S} s apply"));
            DEFAULT_TIMEOUT_S
        })
    });
    let mut builder = Client::builder().user_agent(AGENT).timeout(Duration::from_secs(seconds));
    if let Some(proxy) = proxy() {
        builder = builder.proxy(reqwest::Proxy::all(proxy)?);
    }
    builder.build()
}

fn proxy() -> Option<String> {
    env::var("_NT_SYMBOL_PROXY").ok().filter(|proxy| !proxy.is_empty())
}

fn request(client: &Client, url: &Url) -> Result<Option<Response>, Failure> {
    let response = client.get(url.clone()).header(ACCEPT, "application/msfz0, */*").send().map_err(|cause| {
        if cause.is_redirect() || cause.is_builder() {
            Failure::Lasting(describe(cause))
        } else {
            Failure::Passing(describe(cause), None)
        }
    })?;
    match response.status() {
        StatusCode::OK => Ok(Some(response)),
        StatusCode::NOT_FOUND | StatusCode::GONE => Ok(None),
        status if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => Err(Failure::Passing(
            Failure::Refused(status).to_string(),
            response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok()),
        )),
        status => Err(Failure::Refused(status)),
    }
}

fn save(mut body: Response, name: &str, temp_dir: &Path, observer: &dyn SymbolObserver) -> Result<File, Failure> {
    let cannot_write = |cause: io::Error| Failure::Lasting(format!("{}: {cause}", temp_dir.display()));
    let mut file = tempfile::tempfile_in(temp_dir).map_err(cannot_write)?;
    let (total, mut done, mut block) = (body.content_length(), 0, vec![0; 1 << 16]);
    loop {
        let count = body
            .read(&mut block)
            .map_err(|cause| Failure::Passing(format!("the download broke off ({cause})"), None))?;
        done += count as u64;
        if count == 0 {
            return Ok(file);
        } else if observer.is_cancelled() {
            return Err(Failure::Lasting("the download was cancelled".to_owned()));
        } else if done.max(total.unwrap_or(0)) > LARGEST_PDB {
            return Err(Failure::Lasting(format!("it sends more than {} GiB", LARGEST_PDB >> 30)));
        }
        file.write_all(&block[..count]).map_err(cannot_write)?;
        observer.downloading(name, done, total);
    }
}

/// The innermost cause, which has no URL and so no password.
fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let innermost = std::iter::successors(error.source(), |&cause| cause.source()).last();
    let cause = innermost.map_or_else(|| error.to_string(), ToString::to_string);
    if error.is_connect() && proxy().is_some() { format!("through _NT_SYMBOL_PROXY: {cause}") } else { cause }
}

/// A server's address without the password or token that it may hold.
pub fn shown(server: &Url) -> String {
    format!("{}{}", server.origin().ascii_serialization(), server.path().trim_end_matches('/'))
}

/// An empty file in a store which says that a server did not have a PDB.
pub struct Miss(PathBuf);

impl Miss {
    pub fn new(store: &Path, server: &Url, pdb: &StoreKey) -> Self {
        let name = xxh3_64(format!("{}/{}/{}", shown(server), pdb.name, pdb.key).as_bytes());
        Self(store.join(".xparq-misses").join(format!("{name:016x}")))
    }

    pub fn is_recent(&self) -> bool {
        let age = self.0.metadata().ok().and_then(|metadata| metadata.modified().ok());
        age.is_some_and(|modified| modified.elapsed().unwrap_or_default() < MISS_LASTS)
    }

    /// A store that cannot be written only costs a request next time.
    pub fn remember(&self) {
        let _ = write_atomically(&self.0, |_| Ok(()));
    }
}
