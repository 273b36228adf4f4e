//! Reading .sql files' comments, and writing values as SQL.

use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer, Whitespace};

/// Text as a literal. Nothing from a trace, a tag or an option reaches SQL another way.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The lines of a file's opening comment, and the rest.
pub fn split_header(text: &'static str) -> (Vec<&'static str>, &'static str) {
    let header: Vec<&str> = text.split_inclusive('\n').take_while(|line| line.starts_with("--")).collect();
    let body = &text[header.iter().map(|line| line.len()).sum()..];
    (header.into_iter().map(|line| line[2..].trim()).collect(), body.trim())
}

/// The parser ends a `--` comment only at a line feed, so it would skip what follows a lone carriage return.
pub fn comment_hides_a_line(sql: &str) -> bool {
    let hides = |token: &Token| match token {
        Token::Whitespace(Whitespace::SingleLineComment { comment, .. }) => comment.trim_end().contains('\r'),
        _ => false,
    };
    sql.contains('\r') && Tokenizer::new(&GenericDialect, sql).tokenize().is_ok_and(|tokens| tokens.iter().any(hides))
}
