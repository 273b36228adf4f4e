/// The version of the lake format that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: i32 = 1;

/// The key under which each Parquet file's metadata holds [`FORMAT_VERSION`].
pub const FORMAT_VERSION_KEY: &str = "xparq.format_version";
