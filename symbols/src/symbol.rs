use uuid::Uuid;

/// What a symbol store needs to find a PDB. An image's debug directory holds it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PdbIdentity {
    /// The file name, without folders.
    pub name: String,
    pub guid: Uuid,
    pub age: u32,
}

/// What is known about one place in code.
#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub function: String,
    pub source_file: Option<String>,
    pub line: Option<u32>,
    /// The functions that were inlined at this place, outermost first.
    pub inlined: Vec<String>,
}
